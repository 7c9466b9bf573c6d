package tracks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Scripts read the lines in this file, so their wording is fixed.

const nothingToMove = "no track moves needed"

func heldLine(track string) string {
	return fmt.Sprintf("%s: held at %[1]s%s, skipping promotion", track, holdSuffix)
}

func writeLine(repository, tag, digest string, apply bool) string {
	return fmt.Sprintf("%s %s:%s -> %s", verb(apply, "pointing", "point"), repository, tag, digest)
}

func deleteLine(repository, tag string, apply bool) string {
	return fmt.Sprintf("%s tag %s:%s", verb(apply, "deleting", "delete"), repository, tag)
}

func verb(apply bool, doing, do string) string {
	if apply {
		return doing
	}
	return "DRY-RUN would " + do
}

// Promote prints a plan and, if apply is set, carries it out line by line.
func Promote(ctx context.Context, registry Registry, plan Plan, apply bool, out io.Writer) Outcome {
	if !apply {
		plan.WriteText(out)
		return Outcome{}
	}
	lines := planLines{plan: plan, held: plan.Held, apply: true, out: out}
	outcome := Apply(ctx, registry, plan, lines.move)
	if outcome.Err == nil {
		lines.end()
	}
	return outcome
}

// WriteText prints the plan as a dry run.
func (p Plan) WriteText(out io.Writer) {
	lines := planLines{plan: p, held: p.Held, out: out}
	for _, move := range p.Writes() {
		lines.move(move)
	}
	lines.end()
}

// planLines prints a plan as it goes: what concerns held tracks first, in the tracks' order.
type planLines struct {
	plan  Plan
	held  []string
	apply bool
	out   io.Writer
}

func (l *planLines) move(move Move) {
	position := len(l.plan.Rules.Tracks)
	if move.Version == "" {
		position = slices.Index(l.plan.Rules.Names(), move.Track)
	}
	l.heldBefore(position)
	_, _ = fmt.Fprintf(l.out, "%s\n%s\n", move, writeLine(l.plan.Repository, move.Track, move.Digest, l.apply))
}

func (l *planLines) end() {
	if len(l.plan.Moves) == 0 {
		l.heldBefore(len(l.plan.Rules.Tracks))
		_, _ = fmt.Fprintln(l.out, nothingToMove)
	}
}

func (l *planLines) heldBefore(position int) {
	for ; len(l.held) > 0 && slices.Index(l.plan.Rules.Names(), l.held[0]) < position; l.held = l.held[1:] {
		_, _ = fmt.Fprintln(l.out, heldLine(l.held[0]))
	}
}

// WriteOutcome prints what a server's promotion moved, and returns its failure.
func WriteOutcome(out io.Writer, ended *resource.Promotion) error {
	for _, move := range ended.Status.Landed {
		_, _ = fmt.Fprintln(out, move)
	}
	if promoted := ended.Status.Condition(resource.Promoted); promoted.Status != resource.True {
		return errors.New(promoted.Message)
	}
	if len(ended.Status.Landed) == 0 {
		_, _ = fmt.Fprintln(out, nothingToMove)
	}
	return nil
}
