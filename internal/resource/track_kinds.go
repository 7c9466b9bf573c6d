package resource

func trackKinds() []Kind { return nil }
