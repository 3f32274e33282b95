package run

// Need is what one workspace needs of another.
type Need struct {
	Target   Target   `json:"target"`             // the other workspace, at a revision that reaches its state
	Outputs  []string `json:"outputs,omitempty"`  // those that it takes, sorted
	Optional []string `json:"optional,omitempty"` // those of Outputs that it can do without
	Locating []string `json:"locating,omitempty"` // those of Outputs that say where its state is
	Owner    bool     `json:"owner,omitempty"`
	Hosts    bool     `json:"hosts,omitempty"` // its backend or one of its providers depends on the other
}

// Source says where a run gets the outputs of one Need.
type Source struct {
	Need
	// Plan is the run whose planned outputs are used. If it is empty, they are read from the state that Holder reaches.
	Plan   string `json:"plan,omitempty"`
	Holder Target `json:"holder,omitzero"`
	// Generation is that of the other workspace's ledger, when the run was made.
	Generation int64 `json:"generation"`
}

// Hashes maps the names of outputs to a hash of each one's value and sensitivity. An output that is null has none.
type Hashes map[string]string

// Unknown stands in Hashes for a value that is not known.
const Unknown = "?"

// Use is what live infrastructure needs of another workspace.
type Use struct {
	Name     string   `json:"name"`
	State    string   `json:"state"`
	Outputs  Hashes   `json:"outputs,omitempty"` // the values that it was applied with
	Locating []string `json:"locating,omitempty"`

	// Generation and OutputsRun are those of the other's ledger at the time. Outputs are newer than what that ledger had.
	Generation int64  `json:"generation,omitempty"`
	OutputsRun string `json:"outputsRun,omitempty"`
}

// Supersedes reports whether the values were read after the bot last learnt anything of the other workspace's outputs.
func (u Use) Supersedes(used *Ledger) bool {
	return u.Generation == used.Generation && u.OutputsRun == used.OutputsRun
}
