package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit has a suite for each environment, with a case for each finding and each clean object.
func (r Report) writeJUnit(w io.Writer) error {
	all := junitSuites{Name: "signalbox"}
	for i := range r.Environments {
		all.add(r.Environments[i].Name, r.junitCases(&r.Environments[i]))
	}
	// CI systems take a file with no case for broken, and one with no failure for a pass.
	if all.Tests == 0 || r.Verdict.Blocks() && all.Failures+all.Errors == 0 {
		all.add("signalbox", []junitCase{r.junitVerdict()})
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the report as JUnit: %w", err)
	}
	_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	return err
}

func (r Report) junitVerdict() junitCase {
	verdict := junitCase{Name: "verdict"}
	problem := &junitProblem{Message: r.outcome(r.rows()), Text: escape.Line(strings.Join(r.remarks(), " "))}
	if r.Verdict.Blocks() {
		verdict.Error = problem
	} else if r.Verdict == Skipped {
		verdict.Skipped = problem
	}
	return verdict
}

func (r Report) junitCases(environment *Environment) []junitCase {
	var cases []junitCase
	mentioned := map[string]bool{}
	for _, row := range sortRows(r.rowsOf(environment)) {
		mentioned[row.Resource] = true
		cases = append(cases, row.junitCase())
	}
	for _, resource := range environment.Resources {
		if ref := resource.Kind + "/" + resource.Name; !mentioned[ref] {
			cases = append(cases, junitCase{Name: escape.Line(ref)})
		}
	}
	return cases
}

func (r row) junitCase() junitCase {
	name := joinNonEmpty(": ", r.subject(), r.policyAndRule())
	c := junitCase{Name: escape.Line(name), File: escape.Line(r.File), Line: r.Line}
	message := escape.Line(r.Message)
	problem := &junitProblem{Message: message, Text: r.label() + ": " + message}
	switch {
	case r.blocks && r.Result == finding.Deny:
		c.Failure = problem
	case r.blocks:
		c.Error = problem
	case r.Result == finding.Undecided:
		c.Skipped = problem
	default:
		c.Output = problem.Text
	}
	return c
}

func (s *junitSuites) add(name string, cases []junitCase) {
	suite := junitSuite{Name: escape.Line(name), Cases: cases}
	for i := range cases {
		cases[i].Class = suite.Name
		suite.count(cases[i])
		s.count(cases[i])
	}
	s.Suites = append(s.Suites, suite)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}
