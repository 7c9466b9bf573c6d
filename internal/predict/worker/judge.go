package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// Case is one batch for one cluster, in a form that can be passed on, or cached, without being parsed.
type Case struct {
	// Digest is that of the cluster's bundle.
	KubeVersion, Digest string
	// Batch is JSON, as is the answer. Without a batch, the answer lists the cluster's APIs.
	Batch []byte `json:"-"`
	// Ask answers what the judge asks meanwhile, such as for the bundle's objects.
	Ask link.Handler `json:"-"`
}

// Decide answers a case.
type Decide func(ctx context.Context, c Case) ([]byte, error)

func (c Case) call() link.Call {
	return link.Call{Topic: taskJudge, Message: link.Message{Value: c, Data: c.Batch}, Back: c.Ask}
}

// answerCases is the other end of Case.call.
func answerCases(decide Decide) link.Handler {
	return link.Answer(func(ctx context.Context, c Case, call link.Call) (result link.Message, err error) {
		c.Batch, c.Ask = call.Data, call.Back
		result.Data, err = decide(ctx, c)
		return result, err
	})
}

// groupOf names the workers that can judge for a cluster. Feature gates are process-wide, so each
// emulated version of Kubernetes, with each set of gates, has its own.
func groupOf(kubeVersion string) (string, error) {
	server, err := admission.ParseAPIServer(kubeVersion)
	return server.Process(), err
}

// Decide answers a case in a worker.
func (p *Pool) Decide(ctx context.Context, c Case) ([]byte, error) {
	key, err := groupOf(c.KubeVersion)
	if err != nil {
		return nil, err
	}
	result, err := p.group(key).run(ctx, p.limits(p.options.JudgeCPU), c.call())
	if died(err) {
		err = whileJudging(err)
	}
	return result.Data, err
}

func whileJudging(err error) error { return fmt.Errorf("evaluating the policies: %w", err) }

// Judge returns the judge of a cluster, compiling its policies unless that has been done.
func (p *Pool) Judge(ctx context.Context, kubeVersion string, policies bundle.Bundle) (admission.Judge, error) {
	key, err := groupOf(kubeVersion)
	if err != nil {
		return nil, err
	}
	if p.judgesLocally(key) {
		return p.local.Judge(ctx, kubeVersion, policies)
	}
	return p.remote.Judge(ctx, kubeVersion, policies)
}

func (p *Pool) judgesLocally(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.localGroup = cmp.Or(p.localGroup, key)
	return p.options.Compile != nil && p.localGroup == key
}

// judges supplies judges that put their batches to another process.
type judges struct {
	decide Decide
	// apis holds what each bundle that compiled serves.
	apis *lru.Cache[bundleKey, []string]
}

func (js judges) Judge(ctx context.Context, kubeVersion string, policies bundle.Bundle) (admission.Judge, error) {
	answers := link.Topics{askObjects: func(context.Context, link.Call) (reply link.Message, err error) {
		reply.Data, err = json.Marshal(policies.Objects)
		return reply, err
	}}
	judge := &remoteJudge{
		decide: js.decide, cluster: Case{KubeVersion: kubeVersion, Digest: policies.Digest, Ask: answers.Handle},
	}
	key := bundleKey{kubeVersion, policies.Digest}
	var known bool
	if judge.apis, known = js.apis.Get(key); known {
		return judge, nil
	}
	if err := judge.put(ctx, nil, &judge.apis); err != nil {
		return nil, err
	}
	js.apis.Add(key, judge.apis)
	return judge, nil
}

// remoteJudge serves one check.
type remoteJudge struct {
	decide  Decide
	cluster Case
	apis    []string

	runaways    atomic.Int64
	lastRunaway atomic.Pointer[error]
}

func (j *remoteJudge) APIVersions() []string { return j.apis }

func (j *remoteJudge) Judge(ctx context.Context, batch admission.Batch) admission.Outcome {
	var outcome admission.Outcome
	encoded, err := json.Marshal(batch)
	if err == nil {
		err = j.put(ctx, encoded, &outcome)
	}
	if err != nil {
		return unjudged(batch, err)
	}
	return outcome
}

func (j *remoteJudge) put(ctx context.Context, batch []byte, answer any) error {
	if j.runaways.Load() >= hopeless {
		// The check would run out of time, and then name no policy.
		return fmt.Errorf("not tried: for other environments, %w", *j.lastRunaway.Load())
	}
	c := j.cluster
	c.Batch = batch
	encoded, err := j.decide(ctx, c)
	if ranAway(err) {
		j.lastRunaway.Store(&err)
		j.runaways.Add(1)
	}
	if err != nil {
		return err
	}
	return decode(encoded, answer)
}

func decode(encoded []byte, value any) error {
	return link.Message{Value: json.RawMessage(encoded)}.Decode(value)
}

func unjudged(batch admission.Batch, cause error) admission.Outcome {
	return admission.Unjudged(batch.Objects, finding.Trouble(finding.StageEngine, cause))
}
