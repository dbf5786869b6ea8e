package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// ErrUnchosenKey is returned by Driver.Start if the CLI would bill a key from the environment instead of the user's
// login. The CLI is then restarted with Setup.WithholdKey.
var ErrUnchosenKey = errors.New("the CLI would bill an API key that you have not approved; unset the key's variable")

// DescribeUnusedKeys returns the BillingNotice of a CLI that bills credential,
// or nothing if none of the variables is set.
func DescribeUnusedKeys(cliTitle, credential string, variables ...string) string {
	unused := slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return os.Getenv(name) == "" })
	if len(unused) == 0 {
		return ""
	}
	return fmt.Sprintf("%s bills %s, not %s.", cliTitle, credential, strings.Join(unused, " or "))
}

// showBillingNotice shows the notice before the first turn, and again if a new process has
// another. It concerns this device only, so it is not stored in the history.
func (a *Agent) showBillingNotice() {
	if notice := a.process.BillingNotice; notice != "" && notice != a.shownBillingNotice {
		a.spec.NotifyUserOnly(notice)
	}
	a.shownBillingNotice = a.process.BillingNotice
}
