package pipeline

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/sql"
)

// A hash is written as a mark, 80 bits that stand for the text, and 40 that show those to be a hash under this key.
// Rules leave such a hash alone, so rows can pass them again. Stored hashes fix this format.
const (
	hashMark                  = '#'
	hashBytes, hashProofBytes = 10, 5
	hashLength                = 1 + (hashBytes+hashProofBytes)*8/5
)

var hashEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567")

// Hasher makes keyed hashes.
type Hasher struct{ key [sha256.Size]byte }

// NewHasher takes a secret key.
func NewHasher(key []byte) Hasher { return Hasher{sha256.Sum256(key)} }

// sum is SHA-256 of the key, a purpose and a text. Less than half of it is ever shown, so it cannot be extended.
func (h *Hasher) sum(purpose byte, text string) [sha256.Size]byte {
	var room [128]byte
	return sha256.Sum256(append(append(append(room[:0], h.key[:]...), purpose), text...))
}

// Hash returns what a rule replaces a text with.
func (h *Hasher) Hash(text string) string {
	if h.isHash(text) {
		return text
	}
	sum := h.sum(0, text)
	return h.written(sum[:hashBytes])
}

func (h *Hasher) written(sum []byte) string {
	var room [hashLength]byte
	text := hashEncoding.AppendEncode(append(room[:0], hashMark), sum)
	proof := h.sum(1, string(text))
	return string(hashEncoding.AppendEncode(text, proof[:hashProofBytes]))
}

func (h *Hasher) isHash(text string) bool {
	if len(text) != hashLength || text[0] != hashMark {
		return false
	}
	sum, err := hashEncoding.DecodeString(text[1:])
	return err == nil && len(sum) > hashBytes && h.written(sum[:hashBytes]) == text
}

// isInHash reports whether a part of a text lies within a hash.
func (h *Hasher) isInHash(text string, from, to int) bool {
	earliest := max(to-hashLength, 0)
	if earliest > from {
		return false
	}
	start := earliest + strings.LastIndexByte(text[earliest:from+1], hashMark)
	return start >= earliest && start+hashLength <= len(text) && h.isHash(text[start:start+hashLength])
}

// textKind is what a text stands for.
type textKind uint8

const (
	asText textKind = iota
	// asKey is always hashed, so that two keys stay two.
	asKey
	// asFraction matches only from its first digit, since a long run of decimals looks like any number.
	asFraction
)

// maxRememberedBytes bounds what a rewriter keeps of the texts that it has seen.
const maxRememberedBytes = 4 << 20

// rewriter applies masks and hashes to single texts, once for each distinct one.
type rewriter struct {
	hasher          Hasher
	remembered      map[string]*rewritten
	rememberedBytes int

	// These are scratch.
	candidates, offsets []int
	applying            []*ruleState
	key                 []byte
}

type rewritten struct {
	text            string
	matched, failed []*ruleState
}

func newRewriter(hasher Hasher) rewriter {
	return rewriter{hasher: hasher, remembered: map[string]*rewritten{}}
}

// scrubText returns what the rules leave of a text in a row, and notes what they did.
func (w *rewriter) scrubText(plan *scrubPlan, text string, row uint32, as textKind) (_ string, changed bool) {
	w.applying = w.applying[:0]
	for _, r := range plan.wholes {
		if as != asKey && r.appliesTo(row) {
			w.applying = append(w.applying, r)
		}
	}
	if len(w.applying) == 0 {
		w.candidates = plan.sieve.Candidates(w.candidates[:0], text)
		for _, i := range w.candidates {
			if r := plan.patterns[i]; r.appliesTo(row) {
				w.applying = append(w.applying, r)
			}
		}
	}
	if len(w.applying) == 0 {
		return text, false
	}
	result := w.recall(text, as)
	for _, r := range result.failed {
		r.failed.Set(int(row))
	}
	for _, r := range result.matched {
		r.matched.Set(int(row))
	}
	if result.matched == nil && result.failed == nil {
		return text, false
	}
	return result.text, true
}

func (w *rewriter) recall(text string, as textKind) *rewritten {
	const entryBytes = 100
	w.key = binary.AppendUvarint(append(w.key[:0], byte(as)), uint64(len(w.applying)))
	for _, r := range w.applying {
		w.key = binary.AppendUvarint(w.key, uint64(r.number))
	}
	w.key = append(w.key, text...)
	result := w.remembered[string(w.key)]
	if result == nil {
		result = w.rewrite(text, as)
		if w.rememberedBytes += len(w.key) + len(result.text) + entryBytes; w.rememberedBytes > maxRememberedBytes {
			clear(w.remembered)
			w.rememberedBytes = 0
		} else {
			w.remembered[string(w.key)] = result
		}
	}
	return result
}

// stretch is a part of a text that a rule replaces.
type stretch struct {
	from, to int
	rule     *ruleState
}

// rewrite seeks every pattern in the text as it was sent, so that no replacement can hide part of another match.
// Matches that overlap are replaced as one, and masked if any of them is to be.
func (w *rewriter) rewrite(text string, as textKind) *rewritten {
	result := new(rewritten)
	var found []stretch
	for _, r := range w.applying {
		before := len(found)
		var err error
		if found, err = w.seek(found, r, text, as); err != nil {
			result.failed = append(result.failed, r)
		} else if len(found) > before {
			result.matched = append(result.matched, r)
		}
	}
	if len(found) == 0 || result.failed != nil {
		return result
	}
	slices.SortStableFunc(found, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for len(found) > 0 {
		joined := found[0]
		for found = found[1:]; len(found) > 0 && (found[0].from < joined.to || found[0].from == joined.from); found = found[1:] {
			if joined.to = max(joined.to, found[0].to); joined.rule.action == sql.HashText {
				joined.rule = found[0].rule
			}
		}
		if out.WriteString(text[done:joined.from]); joined.rule.action == sql.MaskText && as != asKey {
			out.WriteString(joined.rule.replacement)
		} else {
			out.WriteString(w.hasher.Hash(text[joined.from:joined.to]))
		}
		done = joined.to
	}
	out.WriteString(text[done:])
	result.text = out.String()
	return result
}

func (w *rewriter) seek(found []stretch, r *ruleState, text string, as textKind) (_ []stretch, err error) {
	if r.pattern == nil {
		return append(found, stretch{0, len(text), r}), nil
	}
	if w.offsets, err = r.pattern.Find(w.offsets, text, -1); err != nil {
		return found, err
	}
	for match := range slices.Chunk(w.offsets, 2*r.pattern.Groups()+2) {
		from, to := match[0], match[1]
		if from < to && (as != asFraction || from <= strings.IndexAny(text, "0123456789")) && !w.hasher.isInHash(text, from, to) {
			found = append(found, stretch{from, to, r})
		}
	}
	return found, nil
}
