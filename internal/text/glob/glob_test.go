package glob

import (
	"strings"
	"testing"

	library "github.com/gobwas/glob"
)

func TestPatternsMatchAsArgoCDsLibraryDoes(t *testing.T) {
	names := []string{"", "a.yaml", "b.json", "sub/a.yaml", "a,b", "a*", "ayaml", "c.yml"}
	for _, pattern := range []string{"*", "*.yaml", "sub/**", "{*.yml,*.json}", "?.{ya,y}ml", "[a-b].*", "[!a].*", `a\*`, "a,b", "{a.yaml,{b,c}.*}"} {
		ours, err := Compile(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			if got := ours.MatchString(name); got != library.MustCompile(pattern).Match(name) {
				t.Errorf("%q matches %q: %t", pattern, name, got)
			}
			if got := MatchPath(pattern, name); got != library.MustCompile(pattern, '/').Match(name) {
				t.Errorf("%q matches the path %q: %t", pattern, name, got)
			}
		}
	}
}

func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"a.yaml", "{a,", "[!", `\`, "(a|b)+", strings.Repeat("*a", 40) + "b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		compiled, err := Compile(pattern)
		if literal := !strings.ContainsAny(pattern, `*?[{\`); literal && len(pattern) < 1000 && (err != nil || !compiled.MatchString(pattern) || compiled.MatchString(pattern+"x")) {
			t.Errorf("%q does not match just itself: %v", pattern, err)
		}
	})
}
