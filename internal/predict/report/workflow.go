package report

import (
	"fmt"
	"strings"
)

// workflowLog is the table, followed by the commands by which GitHub Actions annotates lines.
func (r Report) workflowLog(style Style) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var log strings.Builder
	log.WriteString(r.table(style))
	for _, annotation := range annotate(r.rowsIn(style.Dir)) {
		command := "warning"
		if annotation.Level == "failure" {
			command = "error"
		}
		_, _ = fmt.Fprintf(&log, "::%s file=%s,line=%d,title=%s::%s\n",
			command, property.Replace(annotation.Path), annotation.Line, property.Replace(annotation.Title), data.Replace(annotation.Message))
	}
	return log.String()
}
