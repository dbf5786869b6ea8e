package program

import "gryphon/rules/effect"

// Package managers. Whatever is not listed as a mere question installs or runs something.
var packageRows = []programSpec{
	{names: "npm pnpm yarn bun cnpm", options: "prefix|C|cwd|dir= w|workspace|filter= v|version", ruleID: effect.Install, unless: "v", subs: []programSpec{
		{names: "ls list ll la why explain root prefix bin help", changes: true},
		{names: "run run-script test t start stop restart build dev lint", ruleID: effect.BuildTool},
		{names: "view info show search outdated audit ping whoami", ruleID: effect.Network},
		{names: "config", subs: []programSpec{{names: "get list ls", changes: true}}, ruleID: effect.System},
	}},
	{names: "npx pnpx bunx uvx corepack", ruleID: effect.Install},
	{names: "deno", subs: []programSpec{{names: "install add remove upgrade", ruleID: effect.Install}, {names: "eval", ruleID: effect.InlineCode}}, ruleID: effect.Script},
	{names: "pip pipx", options: "V|version", ruleID: effect.Install, unless: "V", subs: []programSpec{{names: "list show freeze check help inspect debug", changes: true}}},
	{names: "uv poetry pdm pipenv hatch rye pixi conda mamba micromamba", options: "V|version", ruleID: effect.Install, unless: "V", subs: []programSpec{
		{names: "list show info tree", changes: true},
		{names: "run shell build", ruleID: effect.BuildTool},
		{names: "pip env tool python", subs: []programSpec{{names: "list show freeze tree", changes: true}}, ruleID: effect.Install},
	}},
	{names: "cargo", options: "V|version list", ruleID: effect.BuildTool, unless: "V list", subs: []programSpec{
		{names: "install uninstall add remove update fetch publish binstall", ruleID: effect.Install},
		{names: "version help", changes: true},
	}},
	{names: "go", ruleID: effect.BuildTool, subs: []programSpec{
		{names: "install get mod", ruleID: effect.Install},
		{names: "version help doc", changes: true},
		{names: "env", singleDash: true, options: "w|u!system-settings", changes: true},
	}},
	{names: "dotnet", ruleID: effect.BuildTool, subs: []programSpec{{names: "add tool restore workload nuget", ruleID: effect.Install}}},
	{names: "brew port mas", options: "prefix cellar v|version", ruleID: effect.Install, unless: "prefix cellar v", subs: []programSpec{
		{names: "list ls leaves info deps uses outdated installed config doctor search help", changes: true},
		{names: "services", subs: []programSpec{{names: "list info", changes: true}}, ruleID: effect.Service},
	}},
	{names: "apt apt-get aptitude nala dnf yum microdnf zypper apk pkg pkgin opkg snap flatpak gem bundle bundler composer luarocks opam tlmgr " +
		"rustup nvm fnm volta pyenv rbenv asdf mise sdk guix", options: "v|version", ruleID: effect.Install, unless: "v",
		subs: []programSpec{{names: "list ls show info search policy current versions version which help", changes: true}}},
	{names: "apt-cache dpkg-query pkg-config", changes: true},
	{names: "dpkg", options: "l|list|L|listfiles|s|status|S|search|get-selections|print-architecture", ruleID: effect.Install, unless: "l"},
	{names: "rpm", options: "q|query pipe=code E|eval=!inline-code", ruleID: effect.Install, unless: "q"},
	{names: "pacman yay paru", options: "Q|query", ruleID: effect.Install, unless: "Q"},
	{names: "easy_install cpan cpanm emerge makepkg xbps-install xbps-remove nix nix-env nix-shell nix-build add-apt-repository apt-add-repository pkcon apt-key apt-mark gdebi " +
		"installer softwareupdate pod carthage vcpkg conan twine ansible-galaxy virtualenv " +
		"pip-sync pip-compile cargo-binstall eget ubi aqua pkgx devbox nix-channel home-manager darwin-rebuild nixos-rebuild eopkg swupd urpmi slackpkg pkg_add pkg_delete " +
		"pamac rpm-ostree do-release-upgrade topgrade ghcup juliaup elan tfenv goenv nodenv rvm jenv spack nuget bower", ruleID: effect.Install},
}
