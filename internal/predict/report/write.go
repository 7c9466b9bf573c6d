package report

import (
	"fmt"
	"io"
	"slices"
)

// Format is a value of --output.
type Format string

// The formats that a report can be written in.
const (
	Table    Format = "table"
	JSON     Format = "json"
	Markdown Format = "markdown"
	SARIF    Format = "sarif"
	JUnit    Format = "junit"
	// GitHub is the table with annotations, for the log of a GitHub Actions step.
	GitHub Format = "github"
)

// Formats lists every format, the default first.
func Formats() []Format { return []Format{Table, JSON, Markdown, SARIF, JUnit, GitHub} }

// ParseFormat checks the name of a format.
func ParseFormat(name string) (Format, error) {
	if !slices.Contains(Formats(), Format(name)) {
		return "", fmt.Errorf("unknown output format %q; use table, json, markdown, sarif, junit or github", name)
	}
	return Format(name), nil
}

// Style is what a rendering needs to know about its reader.
type Style struct {
	// Color allows ANSI colours in a table.
	Color bool
	// Width is the terminal's, in columns. With 0, a table has one line for each finding.
	Width int
	// Version is signalbox's, for SARIF.
	Version string
	// Dir is where the report's files are in their repository. SARIF and annotations count from its root.
	Dir string
}

// Write writes the report in a format. It does not change the report.
func (r Report) Write(w io.Writer, format Format, style Style) error {
	var err error
	switch format {
	case Table:
		_, err = io.WriteString(w, r.table(style))
	case JSON:
		err = writeIndented(w, r.forJSON())
	case Markdown:
		_, err = io.WriteString(w, r.markdown())
	case SARIF:
		err = writeIndented(w, r.sarif(style))
	case JUnit:
		err = r.writeJUnit(w)
	case GitHub:
		_, err = io.WriteString(w, r.workflowLog(style))
	default:
		_, err = ParseFormat(string(format))
	}
	return err
}
