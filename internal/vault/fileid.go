package vault

// FileID identifies a file or directory across renames within one file system.
type FileID struct {
	Device uint64 `json:"-"` // not stored, because it can change when the file system is mounted again
	Inode  uint64 `json:"inode"`
	// BirthTime, in Unix nanoseconds, detects a reused inode number. It is 0 if the file system records none.
	BirthTime int64 `json:"birth_time"`
}

// Matches reports whether both IDs have the same inode number and birth time.
func (id FileID) Matches(other FileID) bool {
	return id.Inode == other.Inode && id.BirthTime == other.BirthTime
}
