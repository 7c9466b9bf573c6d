package doctor

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

// Status is how one check came out.
type Status string

// The statuses. Only Fail fails a report.
const (
	OK Status = "ok"
	// Warn is something that does not work, but that this server may not need.
	Warn Status = "warn"
	Fail Status = "fail"
	// Skip is something that was not tried.
	Skip Status = "skip"
)

// Finding is the outcome of one check.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Remedy is there for every warning and failure.
	Remedy string `json:"remedy,omitempty"`
	// absent says that the App cannot see the repository at all.
	absent bool
}

// topic names a check, and makes its findings.
type topic string

func (t topic) ok(format string, args ...any) Finding   { return t.find(OK, format, args...) }
func (t topic) warn(format string, args ...any) Finding { return t.find(Warn, format, args...) }
func (t topic) fail(format string, args ...any) Finding { return t.find(Fail, format, args...) }
func (t topic) skip(format string, args ...any) Finding { return t.find(Skip, format, args...) }

func (t topic) find(status Status, format string, args ...any) Finding {
	return Finding{Check: string(t), Status: status, Message: fmt.Sprintf(format, args...)}
}

// failWith takes apart an error that reads "cause; remedy". Any other gets the fallback.
func (t topic) failWith(err error, fallback string) Finding {
	text := err.Error()
	if at := strings.LastIndex(text, "; "); at >= 0 {
		return t.fail("%s", text[:at]).mend("%s", text[at+2:])
	}
	return t.fail("%s", text).mend("%s", fallback)
}

func (f Finding) mend(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// Report is all findings, in the order in which to mend them.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// newReport takes out the secrets that a service may have echoed.
func newReport(findings []Finding, secrets []string) Report {
	// A shorter text is no secret worth the name, and would match ordinary words.
	const shortest = 8
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortest {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	hide := strings.NewReplacer(pairs...).Replace
	for i := range findings {
		findings[i].Message, findings[i].Remedy = hide(findings[i].Message), hide(findings[i].Remedy)
	}
	return Report{OK: !slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Fail }), Findings: findings}
}

// Write prints the report for people.
func (r Report) Write(out io.Writer) error {
	var text strings.Builder
	counts := map[Status]int{}
	for _, finding := range r.Findings {
		counts[finding.Status]++
		status := string(finding.Status)
		if finding.Status == Fail {
			status = "FAIL"
		}
		fmt.Fprintf(&text, "%-4s  %-13s  %s\n", status, finding.Check, escape.Line(finding.Message))
		if finding.Remedy != "" {
			fmt.Fprintf(&text, "%21sfix: %s\n", "", escape.Line(finding.Remedy))
		}
	}
	fmt.Fprintf(&text, "\n%d ok, %d failed, %d with a warning, %d not tried\n",
		counts[OK], counts[Fail], counts[Warn], counts[Skip])
	_, err := io.WriteString(out, text.String())
	return err
}
