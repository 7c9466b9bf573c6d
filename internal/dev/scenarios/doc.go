// Package scenarios replays whole changes through `signalbox check`, with no cluster, and compares each
// verdict with what a real Argo CD or Flux did with the same change.
//
// A case is one txtar archive in testdata, of model-written files:
//
//	case.json  what is tried, the right verdicts, a text that some finding must hold, and the recording
//	head/      the repository after the change; its origin is https://github.com/acme/<case>.git
//	base/      the repository before the change; without it, everything is checked
//	policies/  what already stands in the cluster; optional
//
// To record a case, unpack it and give it a new cluster: etcd, kube-apiserver and kube-controller-manager
// 1.34, and the deployer that the recording names. Apply policies/, deploy base/, then deploy head/. If
// that syncs, deploy head/ alone on a second cluster. Store the outcome and the deployer's message under
// "recorded". The verdict follows from the outcome, never from what signalbox says.
//
// Not all of that cluster is real. The recorder applies and prunes clusters/prod/ as a root Application or
// Kustomization would, shortens retries and time-outs, and has Flux reconcile twice. There is no node: a
// claim is marked as bound, if its class waits for a pod only once it has one, and a pod as running or finished
// once the ConfigMaps, Secrets, keys and claims that it needs exist. A sync in which nothing has moved for
// 45 seconds "never finishes".
package scenarios
