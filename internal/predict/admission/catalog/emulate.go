package catalog

import (
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/capabilities"
)

// process is the one version that this process emulates.
var process struct {
	sync.Mutex
	minor   int
	builtIn func() (*builtIn, error)
}

// Emulate sets the process's feature gates and CEL libraries to those of Kubernetes 1.minor and
// returns its built-in kinds. It refuses a second, different version.
func Emulate(minor int) (*Catalog, error) {
	process.Lock()
	defer process.Unlock()
	if process.minor == 0 {
		if err := setVersion(minor); err != nil {
			return nil, fmt.Errorf("emulate Kubernetes 1.%d: %w", minor, err)
		}
		process.minor = minor
		process.builtIn = sync.OnceValues(func() (*builtIn, error) { return newBuiltIn(minor) })
	}
	if process.minor != minor {
		return nil, fmt.Errorf("this process judges for Kubernetes 1.%d and cannot also judge for 1.%d", process.minor, minor)
	}
	kinds, err := process.builtIn()
	if err != nil {
		return nil, fmt.Errorf("set up the kinds of Kubernetes 1.%d: %w", minor, err)
	}
	return &Catalog{minor: minor, builtIn: kinds}, nil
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
