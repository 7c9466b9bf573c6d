package snapshot_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
)

// apiServer is a real kube-apiserver on loopback, with the contexts admin and nobody.
type apiServer struct{ dir, kubeconfig, kubectl string }

func startAPIServer(t *testing.T) *apiServer {
	t.Helper()
	etcd, server := testenv.Tool(t, "etcd"), testenv.Tool(t, "kube-apiserver")
	s := &apiServer{dir: t.TempDir(), kubectl: testenv.Tool(t, "kubectl")}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	address, store := testenv.FreeAddress(t), "http://"+testenv.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	s.write(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	s.write(t, "tokens.csv", "admin,admin,1,system:masters\nnobody,nobody,2\n")
	s.write(t, "audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [admin]}]")
	s.kubeconfig = s.write(t, "kubeconfig", fmt.Sprintf(`---
{apiVersion: v1, kind: Config, current-context: admin,
  clusters: [{name: c, cluster: {server: "https://%s", insecure-skip-tls-verify: true}}],
  users: [{name: admin, user: {token: admin}}, {name: nobody, user: {token: nobody}}],
  contexts: [{name: admin, context: {cluster: c, user: admin}}, {name: nobody, context: {cluster: c, user: nobody}}]}`, address))

	s.start(t, etcd, "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+store, "--advertise-client-urls="+store, "--listen-peer-urls=http://"+testenv.FreeAddress(t))
	s.start(t, server, "--etcd-servers="+store, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--cert-dir=certs", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-cluster-ip-range=10.96.0.0/16", "--service-account-issuer=https://localhost", "--service-account-key-file=key.pem",
		"--service-account-signing-key-file=key.pem", "--audit-policy-file=audit.yaml", "--audit-log-path=audit.log")
	testenv.Eventually(t, "kube-apiserver to be ready", func() bool { return s.run(t, "", "get", "--raw=/readyz") == nil })
	return s
}

func (s *apiServer) write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (s *apiServer) start(t *testing.T, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	var output bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = s.dir, &output, &output
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = command.Wait(); t.Failed() {
			t.Logf("the end of %s's output:\n%s", program, output.Bytes()[max(0, output.Len()-2000):])
		}
	})
}

func (s *apiServer) run(t *testing.T, input string, args ...string) error {
	t.Helper()
	command := exec.CommandContext(t.Context(), s.kubectl, append([]string{"--kubeconfig", s.kubeconfig, "--cache-dir", s.dir}, args...)...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %v: %w: %s", args, err, output)
	}
	return nil
}
