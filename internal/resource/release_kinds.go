package resource

func releaseKinds() []Kind { return nil }
