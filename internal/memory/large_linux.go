package memory

import "golang.org/x/sys/unix"

// AdviseHugePages asks the system to back some memory, or a mapped file, with huge pages from now on.
func AdviseHugePages(bytes []byte) {
	_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE) // only advice, which a system may lack
}
