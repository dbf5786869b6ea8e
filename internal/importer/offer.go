package importer

import "gryphon/internal/config"

// dismissalMark is in the record after DismissOffer.
const dismissalMark = "offer dismissed"

// ShouldOffer reports whether to propose the import unasked: there is something to import, and the user has neither
// imported nor dismissed the offer in this vault on this device. reserved is as for Prepare.
func ShouldOffer(vaultPaths config.VaultPaths, reserved []string) bool {
	if imported, _ := readRecord(vaultPaths); len(imported) > 0 || len(Detect(vaultPaths.Vault)) == 0 {
		return false
	}
	plan, err := Prepare(vaultPaths, reserved)
	return err != nil || len(plan.Changes)+len(plan.Failed) > 0 // the import reports the error
}

// DismissOffer makes ShouldOffer false. The import itself stays available.
func DismissOffer(vaultPaths config.VaultPaths) error {
	return extendRecord(vaultPaths, []string{dismissalMark})
}
