WINDOWS_PACKAGES ?= ./ipc ./spawn ./locks ./rules/... ./hooks ./internal/config ./internal/vault ./internal/agent/cli ./internal/install ./internal/importer ./cmd/gryphon-hook

# Wine 10 makes neither symbolic links nor junctions, and has no bash.
NEEDS_LINKS := TestLinksAreNotWrittenThrough|TestRemovingTheLinkDirectoryKeepsTheSource|TestLinksInAVaultAreNotWrittenThrough
NEEDS_BASH := TestAllowedCommandsDeliverNothingPrivate|TestGitHintReallyExcludes|TestReadOnlyCommandsChangeNothing
NEEDS_BASH := $(NEEDS_BASH)|TestHintsForSearchesAreAllowedAndDeliverNothingPrivate|TestHintExcludesNoPathBelowAnExcludedOne
NEEDS_BASH := $(NEEDS_BASH)|TestHistoryOfANoteMovedIntoAPrivateDirectoryIsPrivate|TestUncommittedMoveIntoAPrivateDirectoryIsPrivate
NEEDS_BASH := $(NEEDS_BASH)|TestPathspecsThatGitDoesNotApplyAreNoExclusion|TestGitStatusTextIsPrivate|TestLineEndingWarningsArePrivate
NEEDS_BASH := $(NEEDS_BASH)|TestRepositoryWithoutPrivatePathsIsUnrestricted|TestCheckingHistoryRunsNoProgramOfTheRepository
NEEDS_BASH := $(NEEDS_BASH)|TestEarlierVersionAtAReusedPathIsPrivate|TestVersionSharedThroughATemplateIsPublic
NEEDS_BASH := $(NEEDS_BASH)|TestEvaluationStartsNoProgramThatTheRepositoryNames
NEEDS_LINKS := $(NEEDS_LINKS)|TestSettingsBehindALinkStayLinked|TestAllPathsOfAVaultShareOneStateDirectory
# Wine reports the modification time as the creation time.
NEEDS_BIRTH_TIME := TestDataSurvivesTheLossOfTheSharedDirectory|TestDamagedRegistrationIsReportedAndKept
# On Windows the rules take a change to a link for one to its target. One case in each expects otherwise.
LINK_IS_TARGET := TestLabelledCases/links.txt/populated|TestVerdictNamesTheFiles

.PHONY: test-windows test-windows-native

# On Windows itself, in Git Bash.
test-windows-native:
	go test -short -timeout 30m -skip '^($(NEEDS_BASH))$$|$(LINK_IS_TARGET)' $(WINDOWS_PACKAGES)

# One package at a time, since they share a Wine prefix.
test-windows:
	GOOS=windows GOARCH=amd64 go test -p 1 -timeout 20m -exec "'$(CURDIR)/scripts/wine'" \
		-skip '^($(NEEDS_LINKS)|$(NEEDS_BASH)|$(NEEDS_BIRTH_TIME))$$|TestUnreadableFilesStopNothingElse/is_a_link|$(LINK_IS_TARGET)' $(WINDOWS_PACKAGES)
