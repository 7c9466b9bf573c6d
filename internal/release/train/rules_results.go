package train

import (
	"context"
	"fmt"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// workflows looks at the change's head, since GitHub runs a required workflow on no push.
func (in inspection) workflows(ctx context.Context, rule github.Rule) (string, error) {
	runs, err := in.session.WorkflowRuns(ctx, in.Head)
	if err != nil {
		return "", err
	}
	for _, wanted := range rule.Workflows {
		// Several repositories may each have a required workflow at this path.
		newest := map[int64]github.WorkflowRun{}
		for _, run := range runs {
			known, seen := newest[run.Workflow]
			if run.IsRequired(wanted.Path) && (!seen || run.ID > known.ID) {
				newest[run.Workflow] = run
			}
		}
		if len(newest) == 0 {
			return "has no run of the workflow " + wanted.Path, nil
		}
		for _, run := range newest {
			if run.State() != github.CheckPassed {
				return "has not passed the workflow " + wanted.Path, nil
			}
		}
	}
	return "", nil
}

// blockedBy gives the severities that a threshold of the code scanning rule blocks.
var blockedBy = map[string][]string{
	"none":                nil,
	"errors":              {"error"},
	"errors_and_warnings": {"error", "warning"},
	"critical":            {"critical"},
	"high_or_higher":      {"critical", "high"},
	"medium_or_higher":    {"critical", "high", "medium"},
}

// blocks takes a threshold that it does not know for "all".
func blocks(scanner github.Scanner, alert github.Alert) bool {
	threshold, severity := scanner.Threshold, alert.Rule.Severity
	if alert.Rule.Security != "" {
		threshold, severity = scanner.SecurityThreshold, alert.Rule.Security
	}
	blocked, known := blockedBy[threshold]
	return !known || slices.Contains(blocked, severity)
}

func (in inspection) scanning(ctx context.Context, rule github.Rule) (string, error) {
	for _, scanner := range rule.Scanners {
		alerts, scanned, err := in.session.NewAlerts(ctx, scanner.Tool, in.branch, in.OpenChange)
		if !scanned || err != nil {
			return "has no analysis of its head from " + scanner.Tool, err
		}
		alerts = slices.DeleteFunc(alerts, func(alert github.Alert) bool { return !blocks(scanner, alert) })
		if len(alerts) > 0 {
			return fmt.Sprintf("has %s from %s", phrase.Count(len(alerts), "new alert"), scanner.Tool), nil
		}
	}
	return "", nil
}

func (in inspection) deployments(ctx context.Context, rule github.Rule) (string, error) {
	for _, environment := range rule.Environments {
		if deployed, err := in.session.WasDeployed(ctx, in.Head, environment); !deployed {
			return "has not been deployed to " + environment, err
		}
	}
	return "", nil
}
