package github

import (
	"context"
	"fmt"
	"net/url"
	"slices"
)

// Alert is an open finding of a code scanning tool.
type Alert struct {
	Number int
	Rule   struct {
		// Severity is none, note, warning or error, and Security, if set, low, medium, high or critical.
		Severity string
		Security string `json:"security_severity_level"`
	}
}

type analysis struct {
	Commit   string `json:"commit_sha"`
	Key      string `json:"analysis_key"`
	Category string
	Error    string
}

// NewAlerts lists what a tool finds in a pull request and not in its base branch. scanned is false
// until the tool has analysed the present head. The App needs security_events: read.
func (s *Session) NewAlerts(
	ctx context.Context, tool, branch string, change OpenChange,
) (alerts []Alert, scanned bool, err error) {
	reader, err := s.reading(ctx, "security_events")
	if err != nil {
		return nil, false, err
	}
	// A workflow analyses GitHub's trial merge, and the default setup the head.
	for _, end := range []string{"merge", "head"} {
		ref := fmt.Sprintf("refs/pull/%d/%s", change.Number, end)
		current, err := s.analysed(ctx, reader, tool, ref, change.Head)
		if err != nil {
			return nil, false, err
		}
		if current {
			found, err := reader.openAlerts(ctx, tool, ref)
			if err != nil {
				return nil, false, err
			}
			alerts, scanned = append(alerts, found...), true
		}
	}
	if len(alerts) == 0 {
		return nil, scanned, nil
	}
	old, err := memo(s, "alerts "+tool+" "+branch, func() ([]Alert, error) {
		return reader.openAlerts(ctx, tool, "refs/heads/"+branch)
	})
	isOld := map[int]bool{}
	for _, alert := range old {
		isOld[alert.Number] = true
	}
	return slices.DeleteFunc(alerts, func(alert Alert) bool { return isOld[alert.Number] }), scanned, err
}

// analysed reports whether the newest analysis of each category on a ref is a sound one of a head.
func (s *Session) analysed(ctx context.Context, reader *Session, tool, ref, head string) (bool, error) {
	var newestFirst []analysis
	query := url.Values{"tool_name": {tool}, "ref": {ref}, "per_page": {fmt.Sprint(pageSize)}}
	err := reader.get(ctx, s.path("code-scanning/analyses?%s", query.Encode()), &newestFirst)
	if err != nil && !IsNotFound(err) {
		return false, fmt.Errorf("list the analyses of %s in %s: %w", ref, s.repo, err)
	}
	seen := map[[2]string]bool{}
	for _, found := range newestFirst {
		category := [2]string{found.Key, found.Category}
		if seen[category] {
			continue
		}
		seen[category] = true
		if found.Error != "" {
			return false, nil
		}
		if found.Commit != head {
			trial, err := s.commit(ctx, found.Commit)
			if err != nil || len(trial.Parents) != 2 || trial.Parents[1] != head {
				return false, err
			}
		}
	}
	return len(seen) > 0, nil
}

func (s *Session) openAlerts(ctx context.Context, tool, ref string) ([]Alert, error) {
	query := url.Values{"tool_name": {tool}, "ref": {ref}, "state": {"open"}}
	alerts, err := list[Alert](ctx, s.client, s.path("code-scanning/alerts?%s", query.Encode()))
	if err != nil && !IsNotFound(err) {
		return nil, fmt.Errorf("list the alerts of %s in %s: %w", ref, s.repo, err)
	}
	return alerts, nil
}
