package web

import (
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/tracks/promotion"
)

// The aspects of a signal, which are classes in the stylesheet.
const (
	green = "green"
	amber = "amber"
	red   = "red"
	busy  = "busy"
	dark  = "dark"
)

// signal is a state as a lamp and in words, since colour alone tells some people nothing.
type signal struct{ Aspect, Label, Detail string }

// verdictSignal takes a report.Verdict or a finding.Result.
func verdictSignal(verdict any) signal {
	switch fmt.Sprint(verdict) {
	case "pass":
		return signal{Aspect: green, Label: "Pass"}
	case "warn":
		return signal{Aspect: amber, Label: "Warn"}
	case "undecided":
		return signal{Aspect: amber, Label: "Undecided"}
	case "deny":
		return signal{Aspect: red, Label: "Deny"}
	case "skipped":
		return signal{Aspect: dark, Label: "Skipped"}
	}
	return signal{Aspect: red, Label: "Not evaluated"}
}

// conditionSignal is for a condition that is Unknown while something works, and then True or False.
func conditionSignal(object resource.Object, conditionType string) signal {
	condition := resource.StatusOf(object).Condition(conditionType)
	shown := signal{Aspect: busy, Label: words(condition.Reason), Detail: condition.Message}
	switch {
	case condition.Status == resource.True:
		shown.Aspect = green
	case condition.Status == resource.False:
		shown.Aspect = red
	case condition.Reason == "":
		shown.Label = "Starting"
	}
	return shown
}

// outcomeSignal says how far a run, a rollback or a promotion has come. It is zero for what does no work of its own.
func outcomeSignal(object resource.Object) signal {
	switch object := object.(type) {
	case *resource.ReleaseRun, *resource.Rollback:
		return conditionSignal(object, resource.Succeeded)
	case *resource.Promotion:
		shown, outcome := conditionSignal(object, resource.Promoted), promotion.OutcomeOf(object)
		if shown.Detail = outcome.Message; outcome.State == promotion.MovedNothing {
			shown.Aspect, shown.Label = dark, "Moved nothing"
		}
		return shown
	}
	return signal{}
}

func taintSignal(report resource.TaintReport) signal {
	switch {
	case report.Tainted == resource.False:
		return signal{red, "Not tainted", report.String()}
	case report.Tainted != resource.True:
		return signal{busy, "Tainting", report.String()}
	case len(report.Tracks) > 0:
		return signal{amber, "Tainted", report.String()}
	}
	return signal{dark, "Tainted", report.String()}
}

func healthSignal(release *resource.Release) signal {
	switch health := release.Status.Condition(resource.Healthy); health.Status {
	case resource.True:
		return signal{green, "Healthy", health.Message}
	case resource.False:
		return signal{red, "Unhealthy", health.Message}
	default:
		return signal{dark, "Health unknown", health.Message}
	}
}
