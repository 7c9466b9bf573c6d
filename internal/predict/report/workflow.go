package report

import (
	"fmt"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// annotationsPerLevel is how many errors, and how many warnings, GitHub shows of one step.
// It drops the rest in silence.
const annotationsPerLevel = 10

// workflowLog is the table, followed by the commands by which GitHub Actions annotates lines.
func (r Report) workflowLog(style Style) string {
	rows := r.rowsIn(style.Dir)
	var failures, warnings []Annotation
	for _, annotation := range annotate(rows, len(rows)) {
		if annotation.Level == "failure" {
			failures = append(failures, annotation)
		} else {
			warnings = append(warnings, annotation)
		}
	}
	return r.table(style) + workflowCommands("error", failures) + workflowCommands("warning", warnings)
}

func workflowCommands(level string, annotations []Annotation) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	if unshown := len(annotations) - annotationsPerLevel; unshown > 0 {
		annotations = annotations[:annotationsPerLevel]
		annotations[annotationsPerLevel-1].Message += "\n\n… " + phrase.AndMore(unshown) + " in the step's log"
	}
	var log strings.Builder
	for _, annotation := range annotations {
		file, title := property.Replace(annotation.Path), property.Replace(annotation.Title)
		_, _ = fmt.Fprintf(&log, "::%s file=%s,line=%d,title=%s::%s\n",
			level, file, annotation.Line, title, data.Replace(annotation.Message))
	}
	return log.String()
}
