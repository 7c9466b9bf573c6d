package layout

// Want describes environments that a change needs rendered though it leaves their files alone: those
// that may hold an object or, with no Kind, those that may refer to one. An empty field matches anything.
type Want struct {
	Kind, Namespace, Name string
	// Text is spelt out by such an object, as a CRD spells out its group.
	Text string
	// Incidental takes in a Namespace that a deployer only makes where there is none.
	Incidental bool
}

// AnyKind is the Kind of a Want for whatever goes by a name, or makes something of that name.
const AnyKind = "*"
