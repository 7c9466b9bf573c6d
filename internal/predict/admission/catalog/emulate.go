package catalog

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/capabilities"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
)

// process is the one API server that this process emulates.
var process struct {
	sync.Mutex
	emulated string
	builtIn  func() (*builtIn, error)
}

// Emulate sets the process's feature gates and CEL libraries to those of an API server and returns
// its built-in kinds. It refuses a second, different one.
func Emulate(server admission.APIServer) (*Catalog, error) {
	process.Lock()
	defer process.Unlock()
	minor := server.Emulated()
	if process.emulated == "" {
		process.emulated = server.Process()
		process.builtIn = sync.OnceValues(func() (*builtIn, error) {
			if err := setVersion(minor); err != nil {
				return nil, err
			}
			if err := setGates(server.Given, server.Seen); err != nil {
				return nil, err
			}
			return newBuiltIn(minor)
		})
	}
	if asked := server.Process(); process.emulated != asked {
		return nil, fmt.Errorf("this process judges for Kubernetes %s and cannot also judge for %s", process.emulated, asked)
	}
	kinds, err := process.builtIn()
	if err != nil {
		return nil, fmt.Errorf("emulate Kubernetes 1.%d: %w", minor, err)
	}
	return &Catalog{minor: minor, builtIn: kinds}, nil
}

// setGates sets gates together where it can, since one may depend on another.
func setGates(given, seen admission.Gates) error {
	gates := utilfeature.DefaultMutableFeatureGate
	settable := map[string]bool{}
	if len(seen) > 0 {
		known := gates.GetAll()
		for name, enabled := range seen {
			spec, ok := known[featuregate.Feature(name)]
			if ok && !spec.LockToDefault && spec.PreRelease != featuregate.PreAlpha && spec.Default != enabled {
				settable[name] = enabled
			}
		}
	}
	all := maps.Clone(settable)
	if maps.Copy(all, given); len(all) == 0 {
		return nil
	}
	if gates.DeepCopy().SetFromMap(all) == nil {
		return gates.SetFromMap(all)
	}
	if err := gates.SetFromMap(given); err != nil {
		return fmt.Errorf("%w; correct the feature gates", err)
	}
	for _, name := range slices.Sorted(maps.Keys(settable)) {
		one := map[string]bool{name: all[name]}
		// A failure would stay behind in the gates, so each is tried on a copy.
		if gates.DeepCopy().SetFromMap(one) == nil {
			_ = gates.SetFromMap(one)
		}
	}
	return nil
}

func setVersion(minor int) error {
	// The libraries log whole objects, Secrets among them.
	klog.SetLogger(logr.Discard())
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})

	emulated := version.MajorMinor(1, uint(minor))
	registered := compatibility.DefaultComponentGlobalsRegistry.EffectiveVersionFor(basecompatibility.DefaultKubeComponent)
	effective, ok := registered.(basecompatibility.MutableEffectiveVersion)
	if !ok {
		return fmt.Errorf("the effective version is a %T, which cannot be set", registered)
	}
	effective.SetEmulationVersion(emulated)
	effective.SetMinCompatibilityVersion(emulated.SubtractMinor(1))
	return utilfeature.DefaultMutableFeatureGate.SetEmulationVersion(emulated)
}
