package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
	"github.com/signalbox-dev/signalbox/internal/dev/registrytest/signing"
	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/predict/images"
	"github.com/signalbox-dev/signalbox/internal/sim/ocitest"
)

const provenance = "https://example.com/provenance/v1"

// signedImages is a real registry with a tag for each way to be signed, and a service that nothing may call.
type signedImages struct {
	*registrytest.Registry
	t               *testing.T
	ours, revocable *signing.Key
	service, signed string
}

func signImages(t *testing.T) *signedImages {
	registry, service := registrytest.Debian(t, registrytest.DeletesOff), registrytest.InMemory(t)
	t.Cleanup(func() {
		if requests := service.Requests(""); len(requests) > 0 {
			t.Errorf("a verifier called out: %q", requests)
		}
	})
	s := &signedImages{Registry: registry, t: t, service: "http://" + service.Host, signed: registry.Release("signed")}
	s.ours, s.revocable = signing.NewKey(t, registry), signing.NewKey(t, registry, s.service)
	s.ours.Sign(s.signed)
	s.ours.Attest(s.signed, provenance, map[string]any{"branch": "main"})
	s.ours.Notarize(s.signed)
	branch := registry.Release("branch")
	s.ours.Sign(branch)
	s.ours.Attest(branch, provenance, map[string]any{"branch": "topic"})
	foreign := registry.Release("foreign")
	s.revocable.Sign(foreign)
	s.revocable.Notarize(foreign)
	registry.Push(ocitest.Image{Content: "unsigned"}, "unsigned")
	return s
}

func (s *signedImages) running(kind, tag string) string {
	return running(kind, "", fmt.Sprintf("containers: [{name: a, image: '%s:%s'}]", s.Repository, tag))
}

// judge answers the policies' questions from the registry.
func (s *signedImages) judge(judge admission.Judge, batch admission.Batch) admission.Outcome {
	ctx := s.t.Context()
	session := images.NewSession(ctx, images.Options{Client: func() *oci.Client { return oci.New(s.Options()) }, Deadline: time.Minute})
	defer session.Close()
	outcome, _ := images.Converse(batch,
		func(batch admission.Batch) admission.Outcome { return judge.Judge(ctx, batch) },
		func(questions []admission.Question) []admission.Reply { return session.Ask(ctx, "", questions) })
	return outcome
}

func verifying(entry string) string {
	return classicPolicy("ClusterPolicy", "Pod", `verifyImages: [{imageReferences: ["127.0.0.1*"], `+entry+`}]`)
}

func enforcing(attestor string) string {
	return verifying("failureAction: Enforce, attestors: [{entries: [{" + attestor + "}]}]")
}

func imagePolicy(attestor, rest string) string {
	return celPolicy("ImageValidatingPolicy", matching("", "pods")+`, validationActions: [Deny], matchImageReferences: [{glob: "127.0.0.1*"}],
  attestors: [{name: ours, `+attestor+`}], `+rest)
}

const allSigned = `validations: [{expression: "images.containers.all(i, verifyImageSignatures(i, [attestors.ours]) > 0)", message: not signed}]`

func TestSignaturesAreVerifiedByKyverno(t *testing.T) {
	s := signImages(t)
	const classic, cel = "ClusterPolicy/p", "ImageValidatingPolicy/p"
	key := fmt.Sprintf("keys: {publicKeys: %q, rekor: {ignoreTlog: true}}", s.ours.Public)
	celKey := fmt.Sprintf("cosign: {key: {data: %q}, ctlog: {insecureIgnoreTlog: true}}", s.ours.Public)
	fromConfigMap := func(value string) string {
		return strings.Replace(enforcing(`keys: {publicKeys: "{{ keys.data.ours }}", rekor: {ignoreTlog: true}}`),
			"verifyImages:", "context: [{name: keys, configMap: {name: keys, namespace: default}}], verifyImages:", 1) +
			"\n---\n" + configMap("keys, namespace: default", fmt.Sprintf("data: {ours: %q}", value))
	}
	notary := func(key *signing.Key) string {
		return verifying(fmt.Sprintf("type: Notary, failureAction: Enforce, attestors: [{entries: [{certificates: {cert: %q}}]}]", key.Certificate))
	}
	// Each tag has the answer and, unless that is a plain yes, its findings.
	type byTag = map[string]string
	for name, tc := range map[string]struct {
		bundled string
		want    byTag
	}{
		"key": {enforcing(key), byTag{
			"signed": "yes", "unsigned": "no deny " + classic + " | no signatures found",
			"foreign": "no deny " + classic + " | no matching signatures",
			"absent":  "no deny " + classic + " | failed to update digest & deny " + classic + " | image tag not found",
		}},
		"audit": {verifying("failureAction: Audit, mutateDigest: false, verifyDigest: false, attestors: [{entries: [{" + key + "}]}]"), byTag{
			"signed": "yes", "unsigned": "yes warn " + classic + " | no signatures found",
		}},
		"a digest is required and not added": {verifying("failureAction: Enforce, mutateDigest: false, attestors: [{entries: [{" + key + "}]}]"), byTag{
			"signed": "no deny " + classic + " | missing digest",
		}},
		"one of two keys": {verifying(fmt.Sprintf("failureAction: Enforce, attestors: [{count: 1, entries: [{attestor: {count: 1, entries: [{keys: {publicKeys: %q, rekor: {ignoreTlog: true}}}]}}]}]", s.ours.Public+s.revocable.Public)), byTag{
			"signed": "yes", "foreign": "yes", "unsigned": "no deny " + classic,
		}},
		"certificate": {enforcing(fmt.Sprintf("certificates: {cert: %q, rekor: {ignoreTlog: true}}", s.ours.Certificate)), byTag{
			"signed": "yes", "foreign": "no deny " + classic,
		}},
		"attestation": {verifying(fmt.Sprintf(`failureAction: Enforce, attestations: [{type: %q, attestors: [{entries: [{%s}]}],
  conditions: [{all: [{key: "{{ branch }}", operator: Equals, value: main}]}]}]`, provenance, key)), byTag{
			"signed": "yes", "branch": "no deny " + classic + " | attestation checks failed", "unsigned": "no deny " + classic,
		}},
		"notary":                   {notary(s.ours), byTag{"signed": "yes", "unsigned": "no deny " + classic}},
		"notary with revocations":  {notary(s.revocable), byTag{"foreign": "unknown undecided " + classic + " | revocations", "signed": "no deny " + classic}},
		"key in a ConfigMap":       {fromConfigMap(s.ours.Public), byTag{"signed": "yes", "foreign": "no deny " + classic}},
		"key's URL in a ConfigMap": {fromConfigMap(s.service + "/key.pub"), byTag{"signed": "unknown undecided " + classic + " | a Secret or a KMS"}},
		"key in a Secret":          {enforcing("keys: {secret: {name: a, namespace: b}}"), byTag{"signed": "unknown undecided " + classic + " | a Secret or a KMS"}},
		"keyless":                  {enforcing(fmt.Sprintf("keyless: {subject: s, issuer: i, rekor: {url: %q}}", s.service)), byTag{"signed": "unknown undecided " + classic + " | Sigstore"}},
		"key and transparency log": {enforcing(fmt.Sprintf("keys: {publicKeys: %q, rekor: {url: %q}}", s.ours.Public, s.service)), byTag{
			"signed": "unknown undecided " + classic + " | transparency log", "unsigned": "no deny " + classic + " | no signatures found",
		}},
		"image data": {classicPolicy("ClusterPolicy", "Pod", `validate: {failureAction: Enforce, message: from a branch, foreach: [{list: request.object.spec.containers,
  context: [{name: data, imageRegistry: {reference: "{{ element.image }}"}}],
  deny: {conditions: {all: [{key: "{{ data.configData.config.Labels.content }}", operator: Equals, value: branch}]}}}]}`), byTag{
			"signed": "yes", "unsigned": "yes", "branch": "no deny " + classic + " | from a branch",
		}},
		"CEL image data": {celPolicy("ValidatingPolicy", matching("", "pods")+`, validationActions: [Deny],
  validations: [{expression: "image.GetMetadata(object.spec.containers[0].image).config.config.Labels.content != 'branch'", message: from a branch}]`), byTag{
			"signed": "yes", "branch": "no deny ValidatingPolicy/p | from a branch",
		}},
		"CEL key": {imagePolicy(celKey, allSigned), byTag{
			"signed": "yes", "unsigned": "no deny " + cel + " | not signed", "foreign": "no deny " + cel + " | not signed", "absent": "no deny " + cel + " | manifest unknown",
		}},
		"CEL in a namespace": {strings.Replace(imagePolicy(celKey, allSigned), "kind: Image", "kind: NamespacedImage", 1), byTag{
			"signed": "yes", "unsigned": "no deny Namespaced" + cel + " | not signed",
		}},
		"CEL digest is not added":     {imagePolicy(celKey, "validationConfigurations: {mutateDigest: false}, "+allSigned), byTag{"signed": "no deny " + cel + " | does not have a digest"}},
		"CEL nothing is verified":     {imagePolicy(celKey, `validations: [{expression: "true"}]`), byTag{"signed": "no deny " + cel + " | is not verified"}},
		"CEL another policy verifies": {strings.Replace(imagePolicy(celKey, `validations: [{expression: "true"}]`), "name: p}", "name: all}", 1) + "\n---\n" + imagePolicy(celKey, allSigned), byTag{"signed": "yes"}},
		"CEL notary":                  {imagePolicy(fmt.Sprintf("notary: {certs: {value: %q}}", s.ours.Certificate), allSigned), byTag{"signed": "yes", "branch": "no deny " + cel}},
		"CEL keyless": {imagePolicy(fmt.Sprintf("cosign: {keyless: {identities: [{subject: s, issuer: i}]}, tuf: {mirror: %q}}", s.service), allSigned), byTag{
			"signed": "unknown undecided " + cel + " | Sigstore",
		}},
		"CEL key and transparency log": {imagePolicy(fmt.Sprintf("cosign: {key: {data: %q}, tuf: {mirror: %q}}", s.ours.Public, s.service), allSigned), byTag{
			"signed": "unknown undecided " + cel + " | transparency log", "unsigned": "no deny " + cel + " | not signed",
		}},
	} {
		judge := compile(t, tc.bundled)
		for tag, want := range tc.want {
			for _, kind := range []string{"Pod", "Deployment", "CronJob"} {
				object := s.running(kind, tag)
				t.Run(name+"/"+tag+"/"+kind, func(t *testing.T) {
					words := strings.Split(strings.Replace(want, " ", " & ", 1), " & ")
					expect(t, s.judge(judge, admission.Batch{Objects: parse(t, object)}), words[0], words[1:]...)
				})
			}
		}
	}
}

func TestLaterPoliciesSeeThePinnedImage(t *testing.T) {
	s := signImages(t)
	pinned := nativePolicy(matching("", "pods")+fmt.Sprintf(`, validations: [{expression: "object.spec.containers[0].image == '%s:signed@%s'"}]`,
		s.Repository, s.signed), "validationActions: [Deny]")
	batch := admission.Batch{Objects: parse(t, s.running("Pod", "signed"))}
	expect(t, s.judge(compile(t, pinned), batch), "no", "deny ValidatingAdmissionPolicy/p")
	for _, pinning := range []string{
		verifying("failureAction: Enforce, required: false"),
		imagePolicy(fmt.Sprintf("cosign: {key: {data: %q}, ctlog: {insecureIgnoreTlog: true}}", s.ours.Public), allSigned),
	} {
		expect(t, s.judge(compile(t, pinning, pinned), batch), "yes")
	}
}

func TestARegistrysTroubleLeavesASignatureUndecided(t *testing.T) {
	s := signImages(t)
	for policy, bundled := range map[string]string{
		"ClusterPolicy/p":         enforcing(fmt.Sprintf("keys: {publicKeys: %q, rekor: {ignoreTlog: true}}", s.ours.Public)),
		"ImageValidatingPolicy/p": imagePolicy(fmt.Sprintf("cosign: {key: {data: %q}, ctlog: {insecureIgnoreTlog: true}}", s.ours.Public), allSigned),
	} {
		judge, batch := compile(t, bundled), admission.Batch{Objects: parse(t, s.running("Deployment", "signed"))}
		for _, failing := range []string{"HEAD manifests/signed", "HEAD manifests/sha256-", "GET blobs"} {
			s.Fail(failing, http.StatusForbidden)
			expect(t, s.judge(judge, batch), "unknown", "undecided "+policy+" | refused access")
		}
		s.Heal()
		before := len(s.Requests(""))
		if expect(t, judge.Judge(t.Context(), batch), "unknown", "undecided "+policy+" | a registry"); len(s.Requests("")) > before {
			t.Error("the judge made a request itself")
		}
	}
}
