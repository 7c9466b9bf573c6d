package runner

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
)

// start gives a run its check run on GitHub, if it has none, and counts a try at judging.
func (v *visit) start(ctx context.Context, run *run, resumed bool) error {
	if run.GitHubID == 0 && resumed {
		found, err := v.find(ctx, run)
		if err != nil {
			return err
		}
		run.GitHubID = found.ID
	}
	if run.GitHubID == 0 {
		var err error
		run.GitHubID, err = v.session.StartCheckRun(ctx, github.NewCheckRun{
			Name: run.Check, HeadSHA: run.Commit, ExternalID: run.ID, DetailsURL: v.detailsURL(run.ID),
		})
		if refused(err) {
			return cmp.Or(abandon(ctx, v.store, store.Matching(`id = ?`, run.ID)), err)
		}
		if err != nil {
			return err
		}
	}
	run.tries++
	run.crashes++
	return run.save(ctx, v.store)
}

// find looks for a run's check run, after a request that may or may not have taken effect.
// It is zero if there is none.
func (v *visit) find(ctx context.Context, run *run) (github.CheckRun, error) {
	listed, err := v.session.CheckRuns(ctx, run.Commit, run.Check)
	for _, candidate := range listed {
		if candidate.ExternalID == run.ID {
			return candidate, nil
		}
	}
	if refused(err) {
		err = nil
	}
	return github.CheckRun{}, err
}

// publish posts a judged run. The comment goes first, so that it is there for whoever sees the
// conclusion, but trouble with it holds no conclusion back.
func (v *visit) publish(ctx context.Context, run *run, resumed bool) error {
	output, err := v.output(ctx, run)
	if err != nil {
		return err
	}
	owed := v.comment(ctx, run, output)
	if run.state == judged {
		if err := v.conclude(ctx, run, output, resumed); err != nil {
			return err
		}
	}
	if refused(owed) {
		v.log.WarnContext(ctx, "GitHub refused the comment", "error", owed)
		owed = nil
	}
	if run.state = done; owed != nil {
		run.state = concluded
	}
	return cmp.Or(run.save(ctx, v.store), owed)
}

func (v *visit) output(ctx context.Context, run *run) (report.Output, error) {
	if run.result == nil {
		result, err := loadResult(ctx, v.store, run.ID)
		if err != nil {
			return report.Output{}, err
		}
		run.result = &result
	}
	output := run.result.Report.Output(run.Check, run.Commit, v.detailsURL(run.ID))
	run.Title = output.Title
	if output.Conclusion == report.ConclusionFailure {
		return output, nil
	}
	// GitHub keeps one result for a commit. Another pull request with the same head, against a branch
	// that hides the change, must not turn it green.
	failing, err := queryRuns(ctx, v.store, `repo = $1 AND head = $2 AND name = $3 AND standing AND
		conclusion = 'failure' AND pull > 0 AND pull <> $4`, run.Repo.Key(), run.Commit, run.Check, run.Pull)
	if len(failing) > 0 {
		text := fmt.Sprintf("This commit is also the head of #%d, where `%s` fails, and GitHub keeps one result for both. "+
			"Fix or close that pull request, then comment `/retest`.", failing[0].Pull, run.Check)
		output = report.Output{
			Conclusion: report.ConclusionFailure, Title: fmt.Sprintf("Fails in #%d", failing[0].Pull), Summary: text,
			Comment: report.CommentMarker(run.Check) + "\n❌ " + text,
		}
	}
	return output, err
}

func (v *visit) comment(ctx context.Context, run *run, output report.Output) error {
	if run.Pull == 0 {
		return nil
	}
	skipped := output.Conclusion == report.ConclusionSkipped
	if skipped {
		// Most pull requests touch no environment, and have no comment to look for.
		// A run of the same commit may have spoken for another pull request, whatever its own verdict.
		spoken, err := queryRuns(ctx, v.store, `repo = $1 AND name = $3 AND verdict NOT IN ('', 'skipped') AND
			head IN (SELECT head FROM check_runs WHERE repo = $1 AND pull = $2) LIMIT 1`, run.Repo.Key(), run.Pull, run.Check)
		if err != nil || len(spoken) == 0 {
			return err
		}
	}
	thread, moved := v.moved(ctx, true)
	if moved {
		return errMoved
	}
	sticky := github.Sticky{Marker: report.CommentMarker(run.Check), Body: output.Comment, EditOnly: skipped}
	return v.session.KeepCommentIn(ctx, thread, sticky)
}

// conclude completes the run's check run. An error means that it is to be tried again.
func (v *visit) conclude(ctx context.Context, run *run, output report.Output, resumed bool) error {
	var found github.CheckRun
	var err error
	if resumed && (run.GitHubID == 0 || len(output.Annotations) > 0) {
		if found, err = v.find(ctx, run); err != nil {
			return err
		}
		run.GitHubID = cmp.Or(run.GitHubID, found.ID)
	}
	if run.GitHubID != 0 && found.Conclusion == "" {
		err = v.send(ctx, run.GitHubID, output)
	}
	if refused(err) {
		v.log.ErrorContext(ctx, "GitHub refused a check run's conclusion", "error", err)
	} else if err != nil {
		return err
	}
	run.Concluded = time.Now()
	v.log.InfoContext(ctx, "check concluded", "run", run.ID, "commit", run.Commit, "conclusion", output.Conclusion)
	v.verdicts.WithLabelValues(run.Check, cmp.Or(string(run.Verdict), string(cancelled))).Inc()
	if run.Verdict != "" {
		v.latency.WithLabelValues(run.Check).Observe(time.Since(v.Since).Seconds())
	}
	return nil
}

// send falls back on the title alone if GitHub finds fault with the output: the conclusion matters most.
func (v *visit) send(ctx context.Context, id int64, output report.Output) error {
	shown := github.CheckOutput{Title: output.Title, Summary: output.Summary, Text: output.Text}
	for _, a := range output.Annotations {
		shown.Annotations = append(shown.Annotations, github.Annotation{
			Path: a.Path, StartLine: a.Line, EndLine: a.Line, Level: a.Level, Title: a.Title, Message: a.Message,
		})
	}
	err := v.session.ConcludeCheckRun(ctx, id, string(output.Conclusion), shown)
	if github.Status(err) != http.StatusUnprocessableEntity {
		return err
	}
	v.log.WarnContext(ctx, "GitHub refused a check run's output", "error", err)
	return v.session.ConcludeCheckRun(ctx, id, string(output.Conclusion), github.CheckOutput{
		Title:   output.Title,
		Summary: "GitHub refused the full report. It is in the comment, and on the page that this check links to.",
	})
}

// supersede closes a run whose commit is no longer wanted. It writes no comment.
func (v *visit) supersede(ctx context.Context, run *run) error {
	if run.Current {
		if err := run.retire(ctx, v.store); err != nil || run.finished() {
			return err
		}
	}
	var output report.Output
	var err error
	switch run.state {
	case started:
		run.Conclusion, run.Title = cancelled, fmt.Sprintf("Superseded by %.12s", v.target.commit)
		if v.target.closed {
			run.Title = "The pull request was closed"
		}
		const summary = "The check stopped before it had a verdict on this commit."
		output = report.Output{Conclusion: cancelled, Title: run.Title, Summary: summary}
	case judged:
		output, err = v.output(ctx, run)
	default:
	}
	if err == nil && output.Conclusion != "" {
		err = v.conclude(ctx, run, output, true)
	}
	if err != nil {
		return err
	}
	run.state = done
	return run.save(ctx, v.store)
}
