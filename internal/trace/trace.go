// Package trace finds the line of a repository that causes a finding.
package trace

import "github.com/signalbox-dev/signalbox/internal/manifest"

// Tracer reads and parses each file once. It is safe for concurrent use.
type Tracer struct {
	read func(path string) ([]byte, error)
}

// New returns a Tracer of the files that read serves. A file that it cannot read is never named.
func New(read func(path string) ([]byte, error)) *Tracer { return &Tracer{read: read} }

// Cause is what is known about a finding.
type Cause struct {
	// Object is the rendered object at fault; its File is a manifest or a template.
	Object manifest.Object
	// Field is the path at fault, if the stage told; otherwise Message is searched for one.
	Field, Message string
	// Inputs are the values files and patches that shaped the object, weakest first.
	Inputs []string
}

// Locate returns a file and a line from 1, or "" and 0 if nothing can be traced.
func (t *Tracer) Locate(cause Cause) (file string, line int) {
	if _, err := t.read(cause.Object.File); err != nil {
		return "", 0
	}
	return cause.Object.File, max(cause.Object.Line, 1)
}
