package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// outputFlag is -o for a command that prints for people, or as JSON or YAML.
type outputFlag struct {
	format  string
	choices []string
}

// bind makes the first choice the default.
func (o *outputFlag) bind(command *cobra.Command, choices ...string) {
	o.format, o.choices = choices[0], choices
	command.Flags().VarP(o, "output", "o", "how to print: "+strings.Join(choices, ", "))
	completions := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc("output", completions) // The flag exists.
}

func (o *outputFlag) String() string { return o.format }
func (o *outputFlag) Type() string   { return "FORMAT" }

func (o *outputFlag) Set(format string) error {
	if !slices.Contains(o.choices, format) {
		return fmt.Errorf("use one of %s", strings.Join(o.choices, ", "))
	}
	o.format = format
	return nil
}

func (o *outputFlag) isData() bool { return o.format == "json" || o.format == "yaml" }

// write prints a value as JSON or YAML.
func (o *outputFlag) write(cmd *cobra.Command, value any) error {
	if o.format == "json" {
		return writeJSON(cmd.OutOrStdout(), value)
	}
	return writeYAML(cmd.OutOrStdout(), value)
}

// writeColumns prints rows that have the same headings, or nothing if there are none.
func writeColumns(out io.Writer, rows [][]resource.Column) error {
	// The table writes each cell by itself.
	buffered := bufio.NewWriter(out)
	table := tabwriter.NewWriter(buffered, 0, 0, 3, ' ', 0)
	for i, row := range rows {
		headings, cells := make([]string, len(row)), make([]string, len(row))
		for j, column := range row {
			headings[j], cells[j] = column.Heading, cmp.Or(escape.Line(column.Value), "-")
		}
		if i == 0 {
			_, _ = fmt.Fprintln(table, strings.Join(headings, "\t")) // Flush reports it.
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return cmp.Or(table.Flush(), buffered.Flush())
}

func cell(heading, value string) resource.Column {
	return resource.Column{Heading: heading, Value: value}
}

// resourceList is several resources, in a form that apply reads.
type resourceList struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Items      []resource.Object `json:"items"`
}

// writeResources prints resources of one kind.
func (o *outputFlag) writeResources(cmd *cobra.Command, objects []resource.Object, withNamespace bool) error {
	if o.isData() {
		return o.write(cmd, resourceList{APIVersion: "v1", Kind: "List", Items: append([]resource.Object{}, objects...)})
	}
	if o.format == "name" {
		for _, object := range objects {
			name := strings.ToLower(object.Head().Kind) + "/" + object.Head().Metadata.Name
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), name); err != nil {
				return err
			}
		}
		return nil
	}
	withReady := slices.ContainsFunc(objects, func(object resource.Object) bool {
		// Of a run that has failed, Ready says only that its project exists.
		ready := resource.StatusOf(object).Condition(resource.Ready)
		_, isWork := object.(resource.Owned)
		return ready.Reason != "" && (!isWork || ready.Status != resource.True)
	})
	rows := make([][]resource.Column, len(objects))
	for i, object := range objects {
		rows[i] = columnsOf(object, withNamespace, withReady, o.format == "wide")
	}
	return writeColumns(cmd.OutOrStdout(), rows)
}

func columnsOf(object resource.Object, withNamespace, withReady, wide bool) (row []resource.Column) {
	metadata, ready := object.Head().Metadata, resource.StatusOf(object).Condition(resource.Ready)
	if withNamespace {
		row = append(row, cell("NAMESPACE", metadata.Namespace))
	}
	row = append(row, cell("NAME", metadata.Name))
	if tabular, ok := object.(resource.Tabular); ok {
		row = append(row, tabular.Columns()...)
	}
	if withReady {
		row = append(row, cell("READY", string(ready.Status)), cell("REASON", ready.Reason))
	}
	age := duration.HumanDuration(max(time.Since(metadata.CreationTimestamp), 0))
	if object.Head().Terminating() {
		age += " (terminating)"
	}
	row = append(row, cell("AGE", age))
	if wide {
		row = append(row, cell("AUTHOR", metadata.Author.String()), cell("MESSAGE", messageOf(object)))
	}
	return row
}

// messageOf returns the message of the first condition that has one and is not True, or else Ready's.
func messageOf(object resource.Object) string {
	for _, condition := range resource.StatusOf(object).Conditions {
		if condition.Status != resource.True && condition.Message != "" {
			return condition.Message
		}
	}
	return resource.StatusOf(object).Condition(resource.Ready).Message
}
