package deployer

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/text/glob"
)

// The limits on one jq expression; the time is Argo CD's own.
const (
	jqTimeout = time.Second
	maxPaths  = 10_000
)

// respectIgnored applies an Application's ignoreDifferences. It returns, by index, the objects that are
// sent with the deployed values in their ignored fields, and whether anything is out of sync.
func (p *planner) respectIgnored() (sent map[int]*manifest.Object, differs bool) {
	sent = map[int]*manifest.Object{}
	rules := manifest.Maps(p.Head.Declaration, "spec", "ignoreDifferences")
	for i, object := range p.Head.Objects {
		if isArgoHook(object) || !p.isChanged(i) || p.Head.MakesNamespace && i == 0 {
			continue
		}
		live, exists := p.deployed[p.keys[i]]
		var paths [][]any
		for _, rule := range rules {
			name, namespace := manifest.String(rule, "name"), manifest.String(rule, "namespace")
			if exists && glob.Match(manifest.String(rule, "group"), object.Group()) &&
				glob.Match(manifest.String(rule, "kind"), object.Kind()) &&
				(name == "" || name == object.Name()) && (namespace == "" || namespace == p.keys[i].Namespace) {
				paths = append(paths, pointerPaths(manifest.Strings(rule, "jsonPointers"))...)
				paths = append(paths, jqPaths(manifest.Strings(rule, "jqPathExpressions"), object, live)...)
			}
		}
		kept := keeping(paths, live, object)
		if len(paths) > 0 && p.Head.option("RespectIgnoreDifferences=true") {
			sent[i] = &kept
		}
		differs = differs || !manifest.SameContent(kept, live)
	}
	return sent, differs
}

// fluxIgnored returns an object as a Kustomization with spec.ignore sends it, or nil if as it is.
func (p *planner) fluxIgnored(i int) *manifest.Object {
	object, paths := p.Head.Objects[i], [][]any(nil)
	live, exists := p.deployed[p.keys[i]]
	for _, rule := range manifest.Maps(p.Head.Declaration, "spec", "ignore") {
		selected := exists
		for field, value := range map[string]string{
			"group": object.Group(), "kind": object.Kind(), "name": object.Name(), "namespace": p.keys[i].Namespace,
		} {
			if pattern := manifest.String(rule, "target", field); pattern != "" {
				matched, err := regexp.MatchString("^(?:"+pattern+")$", value)
				selected = selected && err == nil && matched
			}
		}
		if selected {
			paths = append(paths, pointerPaths(manifest.Strings(rule, "paths"))...)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return new(keeping(paths, live, object))
}

func pointerPaths(pointers []string) [][]any {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	paths := make([][]any, len(pointers))
	for i, pointer := range pointers {
		for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
			paths[i] = append(paths[i], unescape.Replace(step))
		}
	}
	return paths
}

// jqPaths returns the paths that expressions select in any of the objects. As in Argo CD, one that
// fails selects nothing.
func jqPaths(expressions []string, objects ...manifest.Object) [][]any {
	ctx, cancel := context.WithTimeout(context.Background(), jqTimeout)
	defer cancel()
	var paths [][]any
	for _, expression := range expressions {
		query, err := gojq.Parse("path(" + expression + ")")
		if err != nil {
			continue
		}
		for _, object := range objects {
			results := query.RunWithContext(ctx, manifest.MapLeaves(object.Clone().Content, asJQ))
			for result, _ := results.Next(); len(paths) < maxPaths; result, _ = results.Next() {
				path, isPath := result.([]any)
				if !isPath {
					break
				}
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// asJQ turns a whole number into the type that gojq takes.
func asJQ(number int64) any { return int(number) }

// keeping returns the object with what the live one has at each path.
func keeping(paths [][]any, live, object manifest.Object) manifest.Object {
	if len(paths) > 0 {
		object, live = object.Clone(), live.Clone()
	}
	for _, path := range paths {
		keep(path, live.Content, object.Content)
	}
	return object
}

func keep(path []any, live, sent any) {
	if len(path) == 0 {
		return
	}
	name, isName := path[0].(string)
	switch into := sent.(type) {
	case map[string]any:
		from, _ := live.(map[string]any)
		switch value, held := from[name]; {
		case len(path) > 1:
			keep(path[1:], value, into[name])
		case held:
			into[name] = value
		default:
			delete(into, name)
		}
	case []any:
		index, _ := path[0].(int)
		if isName {
			index, _ = strconv.Atoi(name)
		}
		if from, _ := live.([]any); index < 0 || index >= min(len(from), len(into)) {
			return
		} else if len(path) > 1 {
			keep(path[1:], from[index], into[index])
		} else {
			into[index] = from[index]
		}
	}
}
