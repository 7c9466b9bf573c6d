package web

import (
	"context"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/release/train"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// hold is one that is in force on a project's branch.
type hold struct {
	resource.ProjectHold
	Signal signal
	// Own is false for a hold on another project of the same branch.
	Own bool
}

func (v *visit) holdsOn(ctx context.Context, project *resource.Project) (holds []hold, err error) {
	inForce, err := v.Train.Holds(ctx, project)
	for _, each := range inForce {
		shown := signal{red, "Frozen", "frozen " + each.String()}
		if each.Kind == resource.HoldPause {
			shown = signal{amber, "Paused", "releases were paused " + each.String()}
		}
		holds = append(holds, hold{each, shown, each.Project == resource.RefOf(project)})
	}
	return holds, err
}

// holdNotice says what holds now, after a hold of some kind was placed or lifted.
func holdNotice(verb string, kind resource.HoldKind, holds []hold) signal {
	inForce := slices.ContainsFunc(holds, func(h hold) bool { return h.Own && h.Kind == kind })
	switch {
	case kind != resource.HoldFreeze && kind != resource.HoldPause, inForce != (verb == resource.VerbFreeze):
		return signal{}
	case inForce:
		return signal{Aspect: dark, Detail: "the project is frozen"}
	case len(holds) > 0:
		return signal{Aspect: amber, Detail: "the " + string(kind) + " is lifted, but releases are still held"}
	}
	return signal{Aspect: green, Detail: "the " + string(kind) + " is lifted, and no other hold is left"}
}

func freezeProject(ctx context.Context, v *visit) (_ reply, err error) {
	request := train.FreezeRequest{Reason: v.field("reason"), Seen: v.field("seen")}
	if request.Seen == "" {
		return reply{}, errOutdatedForm()
	}
	if length := v.field("for"); length != "" {
		if request.For, err = resource.ParseDuration(length); err != nil {
			return reply{}, resource.Invalidf("%w", err)
		}
	}
	_, err = v.Train.Freeze(ctx, v.action(v.name()), request)
	return v.done(resource.VerbFreeze, string(resource.HoldFreeze), err)
}

func resumeProject(ctx context.Context, v *visit) (reply, error) {
	request := train.ResumeRequest{Only: resource.HoldKind(v.field("hold")), Seen: v.field("seen")}
	if request.Only == "" || request.Seen == "" {
		return reply{}, errOutdatedForm()
	}
	_, err := v.Train.Resume(ctx, v.action(v.name()), request)
	return v.done(resource.VerbResume, string(request.Only), err)
}
