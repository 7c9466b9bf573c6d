package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// noticesName is the file that credits the code of others in a binary.
const noticesName = "THIRD_PARTY_NOTICES.txt"

// module is one that a binary has code of.
type module struct {
	name, root string
	// dirs are those of its linked packages, some of which have a licence of their own.
	dirs []string
}

// linkedModules lists the modules in a platform's binary, and the standard library.
func linkedModules(p platform) ([]module, error) {
	const format = `{{with .Module}}{{if not .Main}}{{$m := or .Replace .}}` +
		"{{$m.Path}} {{$m.Version}}\t{{$m.Dir}}\t{{$.Dir}}{{end}}{{else}}Go\t{{.Root}}\t{{.Dir}}{{end}}"
	listing, err := goCommand(p, "list", "-deps", "-f", format, mainPackage).Output()
	if err != nil {
		return nil, fmt.Errorf("list the linked modules: %w", err)
	}
	byName := map[string]module{}
	for line := range strings.Lines(string(listing)) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); len(fields) == 3 {
			byName[fields[0]] = module{fields[0], fields[1], append(byName[fields[0]].dirs, fields[2])}
		}
	}
	byPath := func(a, b module) int { return strings.Compare(a.name, b.name) }
	return slices.SortedFunc(maps.Values(byName), byPath), nil
}

// legalFiles returns the licences and notices at the module's root and above each of its linked packages.
func (m module) legalFiles() []string {
	isLegal := regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([-._].*)?$|[-_]licen[cs]e$`)
	var files []string
	seen := map[string]bool{}
	for _, dir := range m.dirs {
		for ; strings.HasPrefix(dir, m.root) && !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			entries, _ := os.ReadDir(dir) // A module with no licence is refused.
			for _, entry := range entries {
				if !entry.IsDir() && isLegal.MatchString(entry.Name()) && filepath.Ext(entry.Name()) != ".go" {
					files = append(files, filepath.Join(dir, entry.Name()))
				}
			}
		}
	}
	slices.Sort(files)
	return files
}

const statedApache = "These have no licence file. Their README or source puts them under the Apache License 2.0, above."

// statesApache reports whether the module's README or the code that is linked names that licence.
func (m module) statesApache() bool {
	sources, _ := filepath.Glob(filepath.Join(m.dirs[0], "*.go")) // The pattern is valid.
	return slices.ContainsFunc(append(sources, filepath.Join(m.root, "README.md")), func(file string) bool {
		content, _ := os.ReadFile(file)
		return bytes.Contains(content, []byte("apache.org/licenses/LICENSE-2.0"))
	})
}

// notices gives each text once, after the names of all the modules that have it.
func notices(modules []module) ([]byte, error) {
	var texts, unlicensed []string
	holders := map[string][]string{}
	for _, m := range modules {
		files := m.legalFiles()
		if len(files) == 0 && m.statesApache() {
			holders[statedApache] = append(holders[statedApache], m.name)
		} else if len(files) == 0 {
			unlicensed = append(unlicensed, m.name)
		}
		for _, file := range files {
			content, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			text := strings.TrimSpace(string(content))
			if holders[text] == nil {
				texts = append(texts, text)
			}
			name := filepath.ToSlash(strings.TrimPrefix(file, m.root))[1:]
			holders[text] = append(holders[text], m.name+" ("+name+")")
		}
	}
	if unlicensed != nil {
		return nil, fmt.Errorf("no licence was found in %s; do not ship code without one", strings.Join(unlicensed, ", "))
	}
	if holders[statedApache] != nil {
		texts = append(texts, statedApache)
	}
	var all bytes.Buffer
	all.WriteString("signalbox contains the Go modules below, under the terms that follow their names.\n" +
		"The source of each is at the module's path and version.\n" +
		"The image also has Mozilla's list of certificate authorities, under the Mozilla Public License 2.0:\n" +
		"https://mozilla.org/MPL/2.0/\n")
	for _, text := range texts {
		fmt.Fprintf(&all, "\n%s\n%s\n\n%s\n", strings.Repeat("=", 80), strings.Join(holders[text], "\n"), text)
	}
	return all.Bytes(), nil
}

// writeNotices puts the notices for a platform beside its binary.
func writeNotices(p platform, binary string) error {
	modules, err := linkedModules(p)
	if err != nil {
		return err
	}
	text, err := notices(modules)
	if err != nil {
		return err
	}
	return os.WriteFile(noticesOf(binary), text, 0o600)
}

func noticesOf(binary string) string { return binary + ".notices" }
