package resource

// The names of the track kinds.
const (
	KindTrackSet  = "TrackSet"
	KindPromotion = "Promotion"
	KindSchedule  = "Schedule"
)

func trackKinds() []Kind {
	return []Kind{
		{
			Plural: "tracksets", Description: "A registry repository's tracks, and when they are promoted.",
			New: func() Object { return &TrackSet{} }, Immutable: []string{"spec.repository"}, Reconciled: true,
		},
		{
			Plural: "promotions", Description: "One planned set of track moves, and how it went.",
			New: func() Object { return &Promotion{} }, Immutable: []string{"spec"}, Narrowing: []string{"spec.tracks"},
		},
		{
			Plural: "schedules", Description: "A cron line, a time zone and what to fire.",
			New: func() Object { return &Schedule{} }, Reconciled: true, Narrowing: []string{"spec.promote.tracks"},
		},
	}
}
