package discovery

import "cmp"

// DefaultTier is the tier of a historical that names none.
const DefaultTier = "_default_tier"

// TierName returns a historical's tier.
func (s Server) TierName() string { return cmp.Or(s.Tier, DefaultTier) }
