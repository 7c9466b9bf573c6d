package appset

import (
	"errors"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/gosimple/slug"
	"sigs.k8s.io/yaml"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const (
	maxDNSName  = 253
	defaultSlug = 50
)

var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, outside := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, outside)
	}
	all["normalize"], all["slugify"] = normalize, slugify
	all["fromYaml"], all["fromYamlArray"] = fromYAML[map[string]any], fromYAML[[]any]
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	return all
})

func fromYAML[T any](text string) (T, error) {
	var value T
	if err := manifest.WithinLimits("the YAML", []byte(text)); err != nil {
		return value, err
	}
	err := yaml.Unmarshal([]byte(text), &value)
	return value, err
}

// normalize makes a DNS name.
func normalize(name string) string {
	name = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	return strings.Trim(name[:min(len(name), maxDNSName)], "-.")
}

// slugging guards the options of the slug package, which are global.
var slugging sync.Mutex

// slugify takes an optional length, an optional "cut at a word", and the name.
func slugify(arguments ...any) (string, error) {
	length, atWord, name := defaultSlug, true, ""
	for _, argument := range arguments {
		switch typed := argument.(type) {
		case int:
			length = typed
		case bool:
			atWord = typed
		case string:
			name = typed
		default:
			return "", errors.New("slugify takes a length, a boolean and a name")
		}
	}
	slugging.Lock()
	defer slugging.Unlock()
	previousLength, previousAtWord := slug.MaxLength, slug.EnableSmartTruncate
	defer func() { slug.MaxLength, slug.EnableSmartTruncate = previousLength, previousAtWord }()
	slug.MaxLength, slug.EnableSmartTruncate = length, atWord
	return slug.Make(normalize(name)), nil
}
