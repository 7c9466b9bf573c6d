// Package signing signs a test's images, with cosign's and Notary's own libraries.
package signing

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	staticlayer "github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	notary "github.com/notaryproject/notation-core-go/signature"
	"github.com/notaryproject/notation-core-go/signature/jws"
	cosignmutate "github.com/sigstore/cosign/v3/pkg/oci/mutate"
	cosignremote "github.com/sigstore/cosign/v3/pkg/oci/remote"
	"github.com/sigstore/cosign/v3/pkg/oci/static"
	cosigntypes "github.com/sigstore/cosign/v3/pkg/types"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/dsse"
	"github.com/sigstore/sigstore/pkg/signature/payload"

	"github.com/signalbox-dev/signalbox/internal/dev/registrytest"
)

// Key signs the images of one registry's repository.
type Key struct {
	// Public and Certificate are PEM. The certificate signs itself.
	Public, Certificate string

	t           testing.TB
	private     *ecdsa.PrivateKey
	certificate *x509.Certificate
	repository  name.Repository
	login       remote.Option
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NewKey makes a key, whose certificate names these lists of revocations.
func NewKey(t testing.TB, registry *registrytest.Registry, revocations ...string) *Key {
	direct := registry.Direct()
	k := &Key{t: t, private: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	k.repository = must(name.NewRepository(direct.Host + "/" + registrytest.Path))
	k.login = remote.WithAuth(authn.FromConfig(authn.AuthConfig{Username: direct.Username, Password: direct.Password}))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, CRLDistributionPoints: revocations,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	}
	encoded := must(x509.CreateCertificate(rand.Reader, template, template, k.private.Public(), k.private))
	k.certificate = must(x509.ParseCertificate(encoded))
	k.Public = string(must(cryptoutils.MarshalPublicKeyToPEM(k.private.Public())))
	k.Certificate = string(must(cryptoutils.MarshalCertificateToPEM(k.certificate)))
	return k
}

func (k *Key) signer() signature.Signer {
	return must(signature.LoadECDSASigner(k.private, crypto.SHA256))
}

func (k *Key) check(err error) {
	if err != nil {
		k.t.Fatal(err)
	}
}

// Sign does as `cosign sign --tlog-upload=false`.
func (k *Key) Sign(digest string) {
	image, options := k.repository.Digest(digest), cosignremote.WithRemoteOptions(k.login)
	claim := must(payload.Cosign{Image: image}.MarshalJSON())
	signed := base64.StdEncoding.EncodeToString(must(k.signer().SignMessage(bytes.NewReader(claim))))
	entity := must(cosignremote.SignedEntity(image, options))
	entity = must(cosignmutate.AttachSignatureToEntity(entity, must(static.NewSignature(claim, signed))))
	k.check(cosignremote.WriteSignatures(k.repository, entity, options))
}

// Attest does as `cosign attest --tlog-upload=false`.
func (k *Key) Attest(digest, predicateType string, predicate map[string]any) {
	image, options := k.repository.Digest(digest), cosignremote.WithRemoteOptions(k.login)
	hashes := map[string]any{"sha256": must(v1.NewHash(digest)).Hex}
	subject := map[string]any{"name": k.repository.Name(), "digest": hashes}
	statement := must(json.Marshal(map[string]any{
		"_type": "https://in-toto.io/Statement/v0.1", "subject": []any{subject},
		"predicateType": predicateType, "predicate": predicate,
	}))
	envelope := must(dsse.WrapSigner(k.signer(), cosigntypes.IntotoPayloadType).SignMessage(bytes.NewReader(statement)))
	attestation := must(static.NewAttestation(envelope, static.WithLayerMediaType(cosigntypes.DssePayloadType)))
	entity := must(cosignmutate.AttachAttestationToEntity(must(cosignremote.SignedEntity(image, options)), attestation))
	k.check(cosignremote.WriteAttestations(k.repository, entity, options))
}

// Notarize does as `notation sign`.
func (k *Key) Notarize(digest string) {
	subject := must(remote.Head(k.repository.Digest(digest), k.login))
	envelope := must(must(notary.NewEnvelope(jws.MediaTypeEnvelope)).Sign(&notary.SignRequest{
		Payload: notary.Payload{
			ContentType: "application/vnd.cncf.notary.payload.v1+json",
			Content:     must(json.Marshal(map[string]any{"targetArtifact": subject})),
		},
		Signer:      must(notary.NewLocalSigner([]*x509.Certificate{k.certificate}, k.private)),
		SigningTime: time.Now(), SigningScheme: notary.SigningSchemeX509,
	}))
	image := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	image = mutate.ConfigMediaType(image, "application/vnd.cncf.notary.signature")
	image = must(mutate.AppendLayers(image, staticlayer.NewLayer(envelope, jws.MediaTypeEnvelope)))
	image = mutate.Subject(image, *subject).(v1.Image)
	k.check(remote.Write(k.repository.Digest(must(image.Digest()).String()), image, k.login))
}
