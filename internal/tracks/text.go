package tracks

import (
	"context"
	"fmt"
	"io"
	"slices"
)

// Scripts read the lines in this file, so their wording is fixed.

const nothingToMove = "no track moves needed"

func heldLine(track string) string {
	return fmt.Sprintf("%s: held at %[1]s%s, skipping promotion", track, holdSuffix)
}

func writeLine(repository fmt.Stringer, tag, digest string, apply bool) string {
	return fmt.Sprintf("%s %s:%s -> %s", verb(apply, "pointing", "point"), repository, tag, digest)
}

func deleteLine(repository fmt.Stringer, tag string, apply bool) string {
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
	held := plan.Held
	order := plan.Rules.Names()
	printHeldBefore := func(position int) {
		for ; len(held) > 0 && slices.Index(order, held[0]) < position; held = held[1:] {
			_, _ = fmt.Fprintln(out, heldLine(held[0]))
		}
	}
	announce := func(move Move) {
		if move.Version == "" {
			printHeldBefore(slices.Index(order, move.Track))
		} else {
			printHeldBefore(len(order))
		}
		_, _ = fmt.Fprintf(out, "%s\n%s\n", move, writeLine(registry, move.Track, move.Digest, apply))
	}
	var outcome Outcome
	if apply {
		outcome = Apply(ctx, registry, plan, announce)
	} else {
		for _, move := range plan.Writes() {
			announce(move)
		}
	}
	if outcome.Err == nil && len(plan.Moves) == 0 {
		printHeldBefore(len(order))
		_, _ = fmt.Fprintln(out, nothingToMove)
	}
	return outcome
}
