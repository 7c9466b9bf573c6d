// Package trace finds the line of a repository that causes a finding. It works out which field of
// the rendered object is at fault, and then which manifest, template, patch or values file set it.
package trace

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Tracer reads and parses each file once. It is safe for concurrent use.
type Tracer struct {
	read  func(path string) ([]byte, error)
	files sync.Map
}

// New returns a Tracer of the files that read serves. A file that it cannot read is never named.
func New(read func(path string) ([]byte, error)) *Tracer { return &Tracer{read: read} }

// Cause is what is known about a finding.
type Cause struct {
	// Object is the rendered object at fault; its File is a manifest or a template.
	Object manifest.Object
	// Field is the path at fault, if the stage told; otherwise Message is searched for one.
	Field, Message string
	// Read is the finding's. If it is set, no other field is suspected.
	Read string
	// Inputs are the values files and patches that shaped the object, weakest first.
	Inputs []string
	// Environment is the name of the object's. It picks among the Applications or releases of one input.
	Environment string
}

// Locate returns a file and a line from 1, or "" and 0 if nothing can be traced.
func (t *Tracer) Locate(cause Cause) (file string, line int) {
	origin, inputs := t.file(cause.Object.File), t.inputs(cause)
	suspects := suspectsOf(cause)
	for _, suspect := range suspects {
		if line, literal := origin.find(cause.Object, suspect); literal {
			return origin.name, line
		}
		if file, line := setterOf(suspect, cause, inputs); line > 0 {
			return file, line
		}
	}
	switch {
	case origin != nil:
		var nearest field
		if len(suspects) > 0 {
			nearest = suspects[0]
		}
		line, _ := origin.find(cause.Object, nearest)
		return origin.name, line
	case len(inputs) > 0:
		// The chart is elsewhere, so this is where the environment can be put right.
		return inputs[0].name, 1
	}
	return "", 0
}

var place = lazy.Regexp(`([\w./@+-]+\.(?:ya?ml|json|tpl))\b(?::(\d+)|[^/]{0,40}?\bline (\d+))?`)

// Mentioned returns the first place that an error's message names, as in "a.yaml:3" or
// "a.yaml: line 3", or "" and 0 if it names no file that can be read.
func (t *Tracer) Mentioned(message string) (file string, line int) {
	for _, match := range place().FindAllStringSubmatch(message, maxSuspects) {
		if t.file(match[1]) != nil {
			line, _ := strconv.Atoi(match[2] + match[3])
			return match[1], max(line, 1)
		}
	}
	return "", 0
}

// inputs returns those that can be read, strongest first, ending with the chart's own values.
func (t *Tracer) inputs(cause Cause) []*source {
	names := slices.Clone(cause.Inputs)
	slices.Reverse(names)
	if chart, _, isTemplate := strings.Cut("/"+cause.Object.File, "/templates/"); isTemplate {
		names = append(names, path.Join(".", chart, "values.yaml"))
	}
	var inputs []*source
	for _, name := range names {
		if input := t.file(name); input != nil && name != cause.Object.File {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// file returns nil for one that cannot be read.
func (t *Tracer) file(name string) *source {
	if name == "" {
		return nil
	}
	load, known := t.files.Load(name)
	if !known {
		load, _ = t.files.LoadOrStore(name, sync.OnceValue(func() *source {
			data, err := t.read(name)
			if err != nil {
				return nil
			}
			return newSource(name, data)
		}))
	}
	return load.(func() *source)()
}
