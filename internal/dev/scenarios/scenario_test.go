package scenarios

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// scenario is a case's files, and what its case.json expects.
type scenario struct {
	name  string
	files map[string]string

	What     string
	Verdict  verdicts
	Mentions string   // is in some finding, in any case
	Judges   []string // are among the judged resources, as Kind/name
	Hides    string   // is nowhere in the output
	Args     []string // are more flags, in which {case} is the case's folder
	Recorded struct{ Deployer, Outcome, Message string }
}

// verdicts are those that are right: a list, or one alone.
type verdicts []string

func (v *verdicts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]string)(v))
}

func newScenario(t *testing.T, name string, files map[string]string) scenario {
	t.Helper()
	s := scenario{name: name, files: files}
	if err := json.Unmarshal([]byte(files["case.json"]), &s); err != nil {
		t.Fatalf("case.json of %s: %v", name, err)
	}
	return s
}

// under returns the files below one of the case's folders, by their paths in it.
func (s scenario) under(folder string) map[string]string {
	files := map[string]string{}
	for name, content := range s.files {
		if inner, ok := strings.CutPrefix(name, folder+"/"); ok {
			files[inner] = content
		}
	}
	return files
}

// archived reads the cases in testdata.
func archived(t *testing.T) []scenario {
	t.Helper()
	var cases []scenario
	for _, path := range glob(t, "testdata/*.txtar") {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files := map[string]string{}
		for _, file := range archive.Files {
			files[file.Name] = string(file.Data)
		}
		cases = append(cases, newScenario(t, strings.TrimSuffix(filepath.Base(path), ".txtar"), files))
	}
	return cases
}

// unpacked reads the cases that lie in folders, as <root>/<group>/<case>.
func unpacked(t *testing.T, root string) []scenario {
	t.Helper()
	var cases []scenario
	for _, path := range glob(t, filepath.Join(root, "*", "*", "case.json")) {
		dir := filepath.Dir(path)
		folder, files := os.DirFS(dir), map[string]string{}
		err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(folder, name)
			files[name] = string(content)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, newScenario(t, filepath.Base(dir), files))
	}
	return cases
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	if len(paths) == 0 {
		t.Fatalf("no case matches %s", pattern)
	}
	return paths
}
