package config

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

const (
	manual = "../docs/configuration.md"
	marker = "<!-- `make docs` writes all below this line from the declarations in config/. -->\n"
)

func TestTheManualIsCurrent(t *testing.T) {
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), marker)
	want := prose + marker + tables()
	if *update {
		if err := os.WriteFile(manual, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Fatal("docs/configuration.md is out of date; run `make docs`")
	}
}

func TestEverySettingIsDescribedAndHasNamesOfItsOwn(t *testing.T) {
	taken := map[string]bool{FileVariable: true, "SIGNALBOX_SERVER": true, "SIGNALBOX_TOKEN": true}
	for _, s := range settings() {
		if s.field.Tag.Get("doc") == "" {
			t.Errorf("%s has no doc tag", s.key)
		}
		if s.index == nil && s.field.Tag.Get("default") != "" {
			t.Errorf("%s is in a map or list, where a default has no effect", s.key)
		}
		if taken[s.variable()] {
			t.Errorf("%s shares %s", s.key, s.variable())
		}
		taken[s.variable()] = s.variable() != ""
	}
}

// tables writes the top-level keys, and then each section. Keys that a section repeats for each
// name, as it does for clusters, stand once.
func tables() string {
	var sections []string
	rows, described := map[string]string{}, map[reflect.StructTag]bool{}
	for _, s := range settings() {
		if s.index == nil && described[s.field.Tag] {
			continue
		}
		described[s.field.Tag] = true
		section, _, nested := strings.Cut(s.key, ".")
		if !nested {
			section = "Server"
		}
		if rows[section] == "" {
			sections = append(sections, section)
		}
		names := code(s.variable())
		if s.flag() != "" {
			names += "<br>" + code("--"+s.flag())
		}
		meaning := strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(strings.TrimSuffix(s.field.Tag.Get("doc"), "."))
		rows[section] += fmt.Sprintf("| %s | %s | %s | %s | %s. |\n", code(s.key), names, typeName(s.field.Type), code(s.field.Tag.Get("default")), meaning)
	}
	var page strings.Builder
	for _, section := range sections {
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Variable and flag | Type | Default | Meaning |\n|---|---|---|---|---|\n%s", section, rows[section])
	}
	return page.String()
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func typeName(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t.Name() == "Secret" || t.Name() == "Duration":
		return strings.ToLower(t.Name())
	case unmarshalsText(t) || kind == reflect.String:
		return "text"
	case kind == reflect.Pointer:
		return typeName(t.Elem())
	case kind == reflect.Slice:
		return "list"
	case kind == reflect.Map || kind == reflect.Struct:
		return "map"
	case kind == reflect.Bool:
		return "true or false"
	}
	return "number"
}
