package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
	"github.com/signalbox-dev/signalbox/internal/predict/finding"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/link"
)

// Case is one batch for one cluster, in a form that can be passed on, or cached, without being parsed.
type Case struct {
	// Digest is that of the cluster's bundle.
	KubeVersion, Digest string
	// Volatile says that the bundle may judge the same batch differently another time.
	Volatile bool
	// Batch is JSON, as is the answer. Without a batch, the answer lists the cluster's APIs.
	Batch []byte `json:"-"`
	// Ask answers what the judge asks meanwhile, such as for the bundle's objects.
	Ask link.Handler `json:"-"`

	// parsed spares decoding Batch, and bundled the bundle, in the process that made the case.
	parsed  *admission.Batch
	bundled []manifest.Object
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

// Decide answers a case in a worker, or in this process if the options say so.
func (p *Pool) Decide(ctx context.Context, c Case) ([]byte, error) {
	key, err := groupOf(c.KubeVersion)
	if err != nil {
		return nil, err
	}
	if p.judgesLocally(key) {
		return p.local.decide(ctx, c)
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
	judge, err := p.judges.Judge(ctx, kubeVersion, policies)
	if key, _ := groupOf(kubeVersion); err == nil && p.judgesLocally(key) {
		// The cache may have answered for them, but a command nearly always has something new to judge.
		go func() { _, _ = p.local.decide(ctx, caseFor(kubeVersion, policies)) }()
	}
	return judge, err
}

func (p *Pool) judgesLocally(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.localGroup = cmp.Or(p.localGroup, key)
	return p.options.Compile != nil && p.localGroup == key
}

// judges supplies judges that put their batches as cases.
type judges struct {
	decide Decide
	// apis holds what each bundle that compiled serves.
	apis *lru.Cache[bundleKey, served]
}

// caseFor returns a cluster's case with no batch.
func caseFor(kubeVersion string, policies bundle.Bundle) Case {
	answers := link.Topics{askObjects: func(context.Context, link.Call) (reply link.Message, err error) {
		reply.Data, err = json.Marshal(policies.Objects)
		return reply, err
	}}
	return Case{KubeVersion: kubeVersion, Digest: policies.Digest, Ask: answers.Handle, bundled: policies.Objects}
}

func (js judges) Judge(ctx context.Context, kubeVersion string, policies bundle.Bundle) (admission.Judge, error) {
	judge := &remoteJudge{decide: js.decide, cluster: caseFor(kubeVersion, policies)}
	key := bundleKey{kubeVersion, policies.Digest}
	known, isKnown := js.apis.Get(key)
	if !isKnown {
		if err := judge.put(ctx, nil, &known.apis); err != nil {
			return nil, err
		}
		known.volatile = slices.ContainsFunc(policies.Objects, func(o manifest.Object) bool {
			if admission.KindOf(o) == admission.DefinitionKind {
				return false
			}
			encoded, _ := json.Marshal(o.Content) // JSON values always encode.
			return isVolatile(encoded)
		})
		js.apis.Add(key, known)
	}
	judge.apis, judge.cluster.Volatile = known.apis, known.volatile
	return judge, nil
}

// served is what is known of a bundle that has compiled.
type served struct {
	apis     []string
	volatile bool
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
	if err := j.put(ctx, &batch, &outcome); err != nil {
		return unjudged(batch, err)
	}
	return outcome
}

func (j *remoteJudge) put(ctx context.Context, batch *admission.Batch, answer any) error {
	if j.runaways.Load() >= hopeless {
		// The check would run out of time, and then name no policy.
		return fmt.Errorf("not tried: for other environments, %w", *j.lastRunaway.Load())
	}
	c := j.cluster
	if c.parsed = batch; batch != nil {
		var err error
		if c.Batch, err = json.Marshal(batch); err != nil {
			return err
		}
	}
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
