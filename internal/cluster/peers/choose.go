package peers

import "github.com/cespare/xxhash/v2"

// Choose returns the server that a key belongs to, among at least one. Everyone who sees the same servers
// chooses alike, and a server that comes or goes moves only its own share of the keys.
func Choose[Client any](among []Peer[Client], key string) Peer[Client] {
	best, bestScore := among[0], uint64(0)
	if len(among) == 1 {
		return best
	}
	for _, peer := range among {
		if score := xxhash.Sum64String(peer.ID + "/" + key); score > bestScore {
			best, bestScore = peer, score
		}
	}
	return best
}
