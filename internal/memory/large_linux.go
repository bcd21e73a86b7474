package memory

import (
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// AdviseHugePages asks the system to back some memory, or a mapped file, with huge pages from now on.
func AdviseHugePages(bytes []byte) {
	_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE) // only advice, which a system may lack
}

// MapProgramHuge asks the system for huge pages behind the program's code and constants. A short query runs through
// hundreds of their small pages, and finding those takes half its time once other work has had the core.
// All of them then count as resident.
func MapProgramHuge() {
	program, _ := os.Executable()
	self, err := procfs.Self()
	if err != nil {
		return
	}
	maps, _ := self.ProcMaps()
	for _, m := range maps {
		if m.Pathname == program && !m.Perms.Write {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, unix.MADV_COLLAPSE)
		}
	}
}
