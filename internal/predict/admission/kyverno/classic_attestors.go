package kyverno

import (
	"cmp"
	"encoding/json"
	"strings"

	kyvernov1 "github.com/kyverno/kyverno/api/kyverno/v1"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

// terms are what one entry of verifyImages needs besides a registry. They travel in the entry's credentials,
// which the engine hands to GetClient once it has replaced the variables in them.
type terms struct {
	// service, if set, is one that the entry cannot be decided without.
	service string
	// skipsLog says that a key's signature is verified without the log that the policy wants. What fails
	// so fails with the log too.
	skipsLog bool
	keys     []string
}

func (t terms) credentials() *kyvernov1.ImageRegistryCredentials {
	secrets := append([]string{t.service}, t.keys...)
	return &kyvernov1.ImageRegistryCredentials{Secrets: secrets, AllowInsecureRegistry: t.skipsLog}
}

func termsOf(credentials *kyvernov1.ImageRegistryCredentials) terms {
	t := terms{service: credentials.Secrets[0], skipsLog: credentials.AllowInsecureRegistry}
	for _, keys := range credentials.Secrets[1:] {
		if !arePublicKeys(keys) {
			t.service = cmp.Or(t.service, needsKey)
		}
	}
	return t
}

// arePublicKeys reports whether text holds the keys themselves. cosign takes any other for a place to fetch one from.
func arePublicKeys(text string) bool {
	keys := strings.SplitAfter(text, "-----END PUBLIC KEY-----")
	for _, key := range keys[:max(len(keys)-1, 1)] {
		if !strings.HasPrefix(strings.TrimSpace(key), "-----BEGIN PUBLIC KEY-----") {
			return false
		}
	}
	return true
}

// prepareVerifications gives a policy's verifyImages the defaults of the CRD, and keeps them from calling out.
func prepareVerifications(spec *kyvernov1.Spec, written manifest.Object) {
	for i, rule := range manifest.Maps(written.Content, "spec", "rules") {
		for j, fields := range manifest.Maps(rule, "verifyImages") {
			entry := &spec.Rules[i].VerifyImages[j]
			*entry = *entry.Convert()
			// The engine would convert it again.
			entry.Key = ""
			entry.MutateDigest, entry.VerifyDigest = fields["mutateDigest"] != false, fields["verifyDigest"] != false
			entry.Required = fields["required"] != false
			entry.ImageRegistryCredentials = termsFor(entry).credentials()
		}
	}
}

func termsFor(entry *kyvernov1.ImageVerification) (t terms) {
	switch entry.Type {
	case kyvernov1.Notary:
		return t
	case kyvernov1.SigstoreBundle:
		return terms{service: needsSigstore}
	}
	t.addSets(entry.Attestors)
	for _, attestation := range entry.Attestations {
		if t.addSets(attestation.Attestors); len(attestation.Attestors) == 0 {
			t.service = needsSigstore
		}
	}
	return t
}

func (t *terms) addSets(sets []kyvernov1.AttestorSet) {
	for _, set := range sets {
		for i := range set.Entries {
			t.add(&set.Entries[i])
		}
	}
}

// add takes in an attestor, and changes it so that it needs no service where that is possible.
func (t *terms) add(attestor *kyvernov1.Attestor) {
	if attestor.Attestor != nil {
		// The engine reports a set that does not decode.
		if nested, err := kyvernov1.AttestorSetUnmarshal(attestor.Attestor); err == nil {
			t.addSets([]kyvernov1.AttestorSet{*nested})
			attestor.Attestor.Raw, _ = json.Marshal(nested)
		}
	}
	var isLocal bool
	switch keys, certificates, keyless := attestor.Keys, attestor.Certificates, attestor.Keyless; {
	case keys != nil:
		t.keys, t.skipsLog = append(t.keys, keys.PublicKeys), t.skipsLog || !ignoresLog(keys.Rekor)
		keys.Rekor, keys.CTLog, isLocal = &kyvernov1.Rekor{IgnoreTlog: true}, withoutSCT(keys.CTLog), true
	case certificates != nil:
		if certificates.Certificate != "" {
			certificates.CTLog = withoutSCT(certificates.CTLog)
		}
		isLocal = certificates.Certificate+certificates.CertificateChain != "" &&
			ignoresLog(certificates.Rekor) && knowsCTLog(certificates.CTLog)
	case keyless != nil:
		isLocal = keyless.Roots != "" && ignoresLog(keyless.Rekor) && knowsCTLog(keyless.CTLog)
	default:
		isLocal = attestor.Attestor != nil
	}
	if !isLocal {
		t.service = needsSigstore
	}
}

func ignoresLog(rekor *kyvernov1.Rekor) bool { return rekor != nil && rekor.IgnoreTlog }

func knowsCTLog(log *kyvernov1.CTLog) bool {
	return log != nil && (log.IgnoreSCT || log.CTLogPubKey != "")
}

// withoutSCT is for an attestor with one public key. Kyverno would fetch the log's keys, and never use them.
func withoutSCT(log *kyvernov1.CTLog) *kyvernov1.CTLog {
	log = cmp.Or(log, &kyvernov1.CTLog{})
	log.IgnoreSCT = true
	return log
}
