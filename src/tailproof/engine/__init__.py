"""Plays scenarios. The engine names no profile, no hazard and no driver.

driver        what the engine needs in order to start a writer, send it requests and stop it
simulation    owns the files, the gate, the clock and the writers, and waits for replies
waiting       measures one wait, to tell a slow writer from one that hangs
turns         runs several writers one at a time
run, player   play the steps of one scenario: the profile's, and those of each hazard
schedule      the queue of everything that is yet to be played
sweep         plans scenarios from what earlier ones did; `fault_sweep` does so for failed calls
shrink        makes a failing scenario short
"""
