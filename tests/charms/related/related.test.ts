// One test file for all the suites, since Jest loads and warms up the charms anew for each file.
import './suites/dropped-defaults.js';
import './suites/every-option.js';
import './suites/founding.js';
import './suites/no-effect.js';
import './suites/providers.js';
import './suites/python-control-plane.js';
import './suites/reaching.js';
import './suites/templates.js';
