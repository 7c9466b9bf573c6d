package worker

import (
	"context"
	"maps"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/report"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// Checker is the predict.Checker of a process that must parse nothing of a repository. A worker does
// the work; this side serves it files, sources and clusters, and passes its renders and cases on as bytes.
// The bundles that it returns are packed.
type Checker struct {
	Pool *Pool
	// Runner and Decide are the pool's, behind whatever caches.
	Runner render.Runner
	Decide Decide
}

// errand is the value of a checker's call. The request's trees are lent, and the rest of it is asked for.
type errand struct {
	Request                 predict.Request
	HasSources, HasClusters bool
	HasRegistries           bool
	Place                   bundle.Place
	Result                  plainResult
}

// plainResult is a predict.Result without the report's own way to encode itself.
type plainResult struct {
	Report   report.Report
	Reads    tree.Reads
	Clusters []string
	Waits    []images.Wait
}

func send[Result any](ctx context.Context, c Checker, topic string, e errand, answers link.Topics) (Result, error) {
	request := &e.Request
	e.HasSources, e.HasClusters = request.Sources != nil, request.Clusters != nil
	e.HasRegistries = request.Registries != nil
	back := link.Topics{taskRender: relayRenders(c.Runner), taskJudge: answerCases(c.Decide)}
	maps.Copy(back, requestAnswers(ctx, *request))
	maps.Copy(back, answers)
	trees := []*tree.Tree{request.Head, request.Base, request.Tip}
	request.Head, request.Base, request.Tip, request.Sources, request.Clusters = nil, nil, nil, nil, nil
	request.Registries = nil
	result, _, err := link.Ask[Result](ctx, func(ctx context.Context, call link.Call) (link.Message, error) {
		call.Trees, call.Back = trees, back.Handle
		return c.Pool.runCheck(ctx, call)
	}, topic, e)
	return result, err
}

func resultOf(result plainResult, err error) predict.Result {
	if err != nil {
		return predict.Result{Report: report.Unevaluated("repository", finding.StageEngine, err)}
	}
	return predict.Result{Report: result.Report, Reads: result.Reads, Clusters: result.Clusters, Waits: result.Waits}
}

// Check implements predict.Checker.
func (c Checker) Check(ctx context.Context, request predict.Request) predict.Result {
	c.Pool.Warm()
	return resultOf(send[plainResult](ctx, c, taskCheck, errand{Request: request}, nil))
}

// ComparePolicies implements predict.Checker.
func (c Checker) ComparePolicies(
	ctx context.Context, request predict.Request, old predict.LoadPolicies,
) predict.Result {
	answers := link.Topics{askOldPolicies: answerPolicies(ctx, old)}
	return resultOf(send[plainResult](ctx, c, taskCompare, errand{Request: request}, answers))
}

// ReadPolicies implements predict.Checker.
func (c Checker) ReadPolicies(ctx context.Context, place bundle.Place, scope render.Scope) (bundle.Bundle, error) {
	e := errand{Request: predict.Request{Change: predict.Change{Head: scope.Files}}, Place: place}
	return send[bundle.Bundle](ctx, c, taskRead, e, scopeAnswers(scope))
}

// EditPolicies implements predict.Checker.
func (c Checker) EditPolicies(
	ctx context.Context, change predict.Change, place bundle.Place, sources render.Sources,
) (predict.PolicyEdit, error) {
	e := errand{Request: predict.Request{Change: change}, Place: place}
	return send[predict.PolicyEdit](ctx, c, taskEdit, e, scopeAnswers(render.Scope{Sources: sources}))
}

// Explain implements predict.Checker.
func (c Checker) Explain(ctx context.Context, change predict.Change, result predict.Result) predict.Result {
	e := errand{Request: predict.Request{Change: change}, Result: plain(result)}
	return resultOf(send[plainResult](ctx, c, taskExplain, e, nil))
}

func plain(result predict.Result) plainResult {
	return plainResult{Report: result.Report, Reads: result.Reads, Clusters: result.Clusters, Waits: result.Waits}
}

// sourceFor is a question about a source of one cluster's environments.
type sourceFor struct {
	Cluster string
	Source  render.Source
}

// requestAnswers works under ctx and not the task's, since a worker's death is no trouble with GitHub.
func requestAnswers(ctx context.Context, request predict.Request) link.Topics {
	answers := link.Topics{}
	if sources := request.Sources; sources != nil {
		answers[askClusterFor] = answer(func(asked sourceFor) (link.Message, error) {
			return lendFetched(render.Scope{Sources: sources.For(asked.Cluster)}.Fetch(ctx, asked.Source))
		})
		answers[askRevision] = answer(func(name string) (link.Message, error) {
			files, err := sources.Revision(ctx, name)
			return link.Message{Trees: []*tree.Tree{files}}, err
		})
		answers[askAppConfig] = answer(func(struct{}) (reply link.Message, err error) {
			reply.Data, err = sources.AppConfig(ctx)
			return reply, err
		})
	}
	if request.Registries != nil {
		answers[askRegistries] = answerQuestions(ctx, request.Registries)
	}
	if clusters := request.Clusters; clusters != nil {
		answers[askSettings] = answer(func(name string) (link.Message, error) {
			return link.Message{Value: clusters.Settings(ctx, name)}, nil
		})
		answers[askPolicies] = answerPolicies(ctx, clusters.Policies)
	}
	return answers
}

func answerPolicies(ctx context.Context, load predict.LoadPolicies) link.Handler {
	return answer(func(cluster string) (link.Message, error) { return valueOf(packed(load(ctx, cluster))) })
}

func answer[Question any](reply func(Question) (link.Message, error)) link.Handler {
	return link.Answer(func(_ context.Context, question Question, _ link.Call) (link.Message, error) {
		return reply(question)
	})
}

// packed keeps the bundle of an error, whose source says as much as was known.
func packed(policies bundle.Bundle, err error) (bundle.Bundle, error) {
	if err != nil {
		policies.Objects = nil
		return policies, err
	}
	return policies.Pack()
}
