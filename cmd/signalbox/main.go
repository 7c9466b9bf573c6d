// Command signalbox is a release gatekeeper for GitOps teams on GitHub.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/signalbox-dev/signalbox/internal/cli"
	"github.com/signalbox-dev/signalbox/internal/cli/starting"
	"github.com/signalbox-dev/signalbox/internal/predict/admission/snapshot"
	"github.com/signalbox-dev/signalbox/internal/predict/cluster"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/render/appset"
	"github.com/signalbox-dev/signalbox/internal/predict/render/helm"
	"github.com/signalbox-dev/signalbox/internal/predict/render/jsonnet"
	"github.com/signalbox-dev/signalbox/internal/predict/render/kustomize"
	"github.com/signalbox-dev/signalbox/internal/predict/render/resourceset"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
	"github.com/signalbox-dev/signalbox/internal/predict/worker/spawn"
)

func main() {
	starting.Done()
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	engines := cli.Engines{Compile: cluster.Compile, Snapshot: snapshot.Read}
	if len(args) == 1 && args[0] == spawn.Argument {
		renderers := render.Engines{
			helm.Engine(), kustomize.Engine(), jsonnet.Engine(), appset.Engine(), resourceset.Engine(),
		}
		if worker.Serve(renderers, engines.Compile) != nil {
			return 1
		}
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends a command that does not heed the first.
	context.AfterFunc(ctx, stop)
	return cli.Run(ctx, args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, engines)
}
