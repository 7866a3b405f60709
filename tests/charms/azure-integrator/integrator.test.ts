// One test file for all the suites, since jest loads the Azure SDK anew for each file.
import './suites/network.js';
import './suites/faults.js';
import './suites/credentials.js';
import './suites/roles.js';
import './suites/python.js';
import './suites/rights.js';
import './suites/load-balancers.js';
import './suites/options.js';
