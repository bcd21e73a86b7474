package memory

import (
	"errors"
	"math"
	"testing"
)

func TestPartsLeaveRoomForEachOther(t *testing.T) {
	whole, errPart := NewBudget(1024), errors.New("the part is full")
	var holds []*Hold
	for _, want := range []int64{768, 192, 48} {
		part := whole.Part(func(string) error { return errPart })
		part.Limit(math.MaxInt64, true)
		hold := part.Part(nil).Hold()
		for size := int64(1); hold.TryResize(size); {
			size++
		}
		if err := hold.Resize(want+1, "grow"); hold.SizeBytes() != want || !errors.Is(err, errPart) {
			t.Errorf("a part got %d bytes, want %d; and then %v", hold.SizeBytes(), want, err)
		}
		holds = append(holds, hold)
	}
	for _, hold := range holds {
		hold.Release()
	}
	if whole.UsedBytes() != 0 {
		t.Errorf("%d bytes are still held", whole.UsedBytes())
	}
}
