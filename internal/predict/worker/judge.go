package worker

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/signalbox-dev/signalbox/internal/predict/finding"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/bundle"
)

// Judge returns the judge of a cluster, compiling its policies unless that has been done.
// Feature gates are process-wide, so each emulated version of Kubernetes has its own workers.
func (p *Pool) Judge(ctx context.Context, kubeVersion string, policies bundle.Bundle) (admission.Judge, error) {
	version, err := admission.ParseKubeVersion(kubeVersion)
	if err != nil {
		return nil, err
	}
	if p.judgesLocally(version.Emulated()) {
		return p.local.judge(ctx, kubeVersion, policies.Digest, func() ([]manifest.Object, error) { return policies.Objects, nil })
	}
	judge := &remoteJudge{
		group: p.group(version.Emulated()), standing: policies.Objects,
		task: task{KubeVersion: kubeVersion, Digest: policies.Digest, CPU: p.options.JudgeCPU, MemoryBytes: p.options.MemoryBytes},
	}
	key := bundleKey{kubeVersion, policies.Digest}
	if apis, ok := p.apis.Get(key); ok {
		judge.apis = apis.([]string)
		return judge, nil
	}
	result, err := judge.run(ctx, nil)
	if err != nil {
		return nil, err
	}
	judge.apis = result.APIs
	p.apis.Add(key, result.APIs)
	return judge, nil
}

func (p *Pool) judgesLocally(minor int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.options.Compile != nil && p.localMinor == 0 {
		p.localMinor = minor
	}
	return p.localMinor == minor
}

// remoteJudge judges in any worker of a group; one that lacks the bundle asks for it.
type remoteJudge struct {
	group    *group
	task     task
	standing []manifest.Object
	apis     []string
}

func (j *remoteJudge) APIVersions() []string { return j.apis }

func (j *remoteJudge) Judge(ctx context.Context, batch admission.Batch) admission.Outcome {
	outcome, err := j.judge(ctx, batch)
	if err == nil {
		return outcome
	}
	return admission.Unjudged(batch.Objects, finding.Trouble(finding.StageEngine, err))
}

func (j *remoteJudge) judge(ctx context.Context, batch admission.Batch) (admission.Outcome, error) {
	var outcome admission.Outcome
	payload, err := json.Marshal(batch)
	if err != nil {
		return outcome, err
	}
	result, err := j.run(ctx, payload)
	if err == nil {
		err = json.Unmarshal(result.Data, &outcome)
	}
	return outcome, err
}

func (j *remoteJudge) run(ctx context.Context, batch []byte) (answer, error) {
	t := j.task
	t.Payload = batch
	result, err := j.group.run(ctx, t, j)
	if err != nil {
		return result, fmt.Errorf("evaluating the policies: %w", err)
	}
	return result, result.err()
}

func (j *remoteJudge) answer(context.Context, question) answer {
	data, err := json.Marshal(j.standing)
	return answer{Data: data}.with(err)
}

func (j *remoteJudge) record(tree.Reads) {}
