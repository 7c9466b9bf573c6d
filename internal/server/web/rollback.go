package web

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/access/apply"
	"github.com/signalbox-dev/signalbox/internal/release/rollback"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server/api"
)

// rollbackForm is what the visitor has entered.
type rollbackForm struct {
	Release, Reason, Method string
	resource.PinRestore
}

func (v *visit) rollbackForm() rollbackForm {
	return rollbackForm{v.field("release"), v.field("reason"), v.field("method"), resource.PinRestore{
		Repository: v.field("repository"), Branch: v.field("branch"), Paths: v.lines("paths"), Fields: v.lines("fields"),
	}}
}

// spec drops nothing that was entered, so that what does not fit the method is refused.
func (f rollbackForm) spec(target string) (resource.RollbackSpec, error) {
	spec := resource.RollbackSpec{ToReleaseRef: resource.ReleaseRef{Target: target, Name: f.Release}, Reason: f.Reason}
	if spec.Method = f.Method; f.Method == "" {
		return spec, resource.Invalidf("choose how to roll back")
	}
	if f.Repository != "" || f.Branch != "" || len(f.Paths)+len(f.Fields) > 0 {
		spec.PullRequest = &f.PinRestore
	}
	return spec, nil
}

// rollbackPage has either a Preview to confirm or a Problem.
type rollbackPage struct {
	Target, Parent, Problem string
	Form                    rollbackForm
	Preview                 *rollback.Preview
}

func previewRollback(ctx context.Context, v *visit) (reply, error) {
	spec, err := v.rollbackForm().spec(v.name())
	var preview rollback.Preview
	if err == nil {
		preview, err = v.Rollbacks.Preview(ctx, v.subject, apply.SourceWeb, v.namespace(), spec)
	}
	return v.rollbackPage(&preview, err)
}

// rollBack takes only the form of a preview, which names the release that is left.
func rollBack(ctx context.Context, v *visit) (reply, error) {
	spec, err := v.rollbackForm().spec(v.name())
	if spec.From = v.field("from"); err != nil || spec.From == "" {
		return previewRollback(ctx, v)
	}
	result, err := v.create(ctx, &resource.Rollback{Header: resource.Named(v.namespace(), ""), Spec: spec})
	if err != nil {
		return v.rollbackPage(nil, err)
	}
	return v.created(result, nil)
}

// rollbackPage shows a refusal above the form, with all that was entered.
func (v *visit) rollbackPage(preview *rollback.Preview, err error) (reply, error) {
	data := rollbackPage{Target: v.name(), Parent: v.parent(), Form: v.rollbackForm()}
	if err == nil {
		data.Preview = preview
		return page("rollback", "Roll back "+v.name()+"?", data), nil
	}
	if !resource.IsRefusal(err) {
		return reply{}, err
	}
	data.Problem = refusalText(err.Error())
	answer := page("rollback", "Nothing was rolled back", data)
	answer.status = api.StatusOf(err)
	return answer, nil
}

func cancelRollback(ctx context.Context, v *visit) (reply, error) {
	_, err := v.Rollbacks.Cancel(ctx, v.action(v.field("rollback")))
	return v.done(resource.VerbCancel, v.field("rollback"), err)
}
