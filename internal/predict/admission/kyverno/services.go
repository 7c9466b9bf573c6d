package kyverno

import (
	"crypto/x509"
	"encoding/json"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/notaryproject/notation-core-go/signature"
	"github.com/sigstore/cosign/v3/pkg/oci/static"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// The services that Kyverno's verifiers would call by clients of their own, which cannot be replaced.
// A verifier is therefore stopped before it comes to one.
const (
	needsSigstore   = "Sigstore's services, to verify the images"
	needsLog        = "Sigstore's transparency log, to verify the images; their signatures are in order"
	needsKey        = "a key that is in a Secret or a KMS, to verify the images"
	needsRevocation = "a certificate authority's list of revocations, to verify the images"
)

// serviceToVerify returns the service that a signature in a registry's reply cannot be verified without, or "".
func serviceToVerify(reply admission.Reply, skipsLog bool) string {
	switch {
	case reply.Part == admission.Blobs && isRevocable(reply.Data):
		return needsRevocation
	case reply.Part == admission.Manifests && skipsLog && hasCertificates(reply.Data):
		// Only the log tells whether a short-lived certificate was valid when it signed.
		return needsSigstore
	}
	return ""
}

func hasCertificates(data []byte) bool {
	var signatures v1.Manifest
	return json.Unmarshal(data, &signatures) == nil && slices.ContainsFunc(signatures.Layers, func(l v1.Descriptor) bool {
		return l.Annotations[static.CertificateAnnotationKey] != ""
	})
}

// isRevocable reports whether a blob is a Notary signature whose certificates say where to ask about them.
func isRevocable(blob []byte) bool {
	return slices.ContainsFunc(signature.RegisteredEnvelopeTypes(), func(mediaType string) bool {
		envelope, err := signature.ParseEnvelope(mediaType, blob)
		if err != nil {
			return false
		}
		content, err := envelope.Content()
		return err == nil && slices.ContainsFunc(content.SignerInfo.CertificateChain, func(c *x509.Certificate) bool {
			return len(c.OCSPServer)+len(c.CRLDistributionPoints) > 0
		})
	})
}
