-- SPDX-License-Identifier: GPL-2.0
-- shuffled_list, under glibc.
-- schema: 2
INSERT INTO run SELECT column1,'0.1.0','host',1798558174,100387093,0,0,2,'madvise',92,194069200000000.0,2,1003001,NULL,NULL,'memperf.ko is not loaded: as root, run insmod kmod/memperf.ko, or modprobe memperf after dkms install',0,0,2.2,5.8 FROM (VALUES
(0));
INSERT INTO calibration SELECT column1,2.068,3.579,38.2,227.0,2221.0,259.4,0.01993,0.03845,1.659,3.909,3.965,12.92,16.48,41.15,102.7,1.458,1.47,1.588,3.921,6.384,26.86,39.5,3.99,0.5265,1.6,1.33,4.197,2.313,13.13,64.0,8.0 FROM (VALUES
(0));
INSERT INTO arguments SELECT column1,'./shuffled_list' FROM (VALUES
(0));
INSERT INTO processes SELECT column1,6659,NULL,'shuffled_list','glibc','2.36','',NULL,0,1,0,0,9633792,5604096,0.0,0,0,260,1,5600000,799992,2056,0,2293760,802816 FROM (VALUES
(0));
INSERT INTO threads SELECT column1,0,6659,'shuffled_list',0,99549765,0,100409780,52899,7945000,2297,0,1.000732,0.0,0.0,99,86,0,0,1,0,3,0,0,0,5,1,3,0,0,0,0.0 FROM (VALUES
(0));
INSERT INTO calls SELECT column1,0,0,column2,0,0,column3,0,column4,0,0,0 FROM (VALUES
(0,2,100000,8996690),
(1,7,1,0));
INSERT INTO intervals SELECT column1,column2,column3,column4,NULL,NULL,NULL,NULL FROM (VALUES
(0,26165857,9498624,5600000),
(1,46324930,9502720,5600000),
(2,68663924,9502720,5600000),
(3,94874144,9502720,5600000),
(4,100387093,NULL,0));
INSERT INTO slices SELECT column1,column2,0,column3,0,0,0,column4,column5,column6,column7,column8 FROM (VALUES
(0,0,26165857,26165857,8996690,1417974,100000,2286),
(1,1,20159073,20159073,0,0,0,0),
(2,2,22338994,22338994,0,0,0,0),
(3,3,26210220,26210220,0,0,0,0),
(4,4,4675621,4675621,0,0,1,11));
INSERT INTO binaries SELECT column1,column2,column3 FROM (VALUES
(0,'./shuffled_list','a599733e7ed5763dd01c4a19a8a1cfaf39d77244'),
(1,'/usr/lib/x86_64-linux-gnu/libc.so.6','93ac61ec5a8eb1396f9fbd350e3169a558528a40'));
INSERT INTO locations SELECT column1,column2,column3 FROM (VALUES
(0,0,4768),
(1,1,160516),
(2,1,160329),
(3,0,4361),
(4,1,622853),
(5,0,4459),
(6,0,4560),
(7,0,4630),
(8,1,337498),
(9,1,380789),
(10,1,529981),
(11,1,533623),
(12,1,536735),
(13,1,481483));
INSERT INTO symbols SELECT column1,column2,column3,column4,column5 FROM (VALUES
(0,3,'allocate_nodes','tests/workloads/nodes.h',22),
(1,3,'main','tests/workloads/shuffled_list.c',15),
(2,2,'__libc_start_call_main',NULL,NULL),
(3,1,'__libc_start_main',NULL,NULL),
(4,0,'_start',NULL,NULL),
(5,6,'walk_list','tests/workloads/nodes.h',42),
(6,6,'main','tests/workloads/shuffled_list.c',17),
(7,5,'shuffle','tests/workloads/aging.h',15),
(8,5,'main','tests/workloads/shuffled_list.c',16),
(9,4,'_int_malloc',NULL,NULL),
(10,7,'print_checksum','tests/workloads/workload.h',80),
(11,7,'main','tests/workloads/shuffled_list.c',17),
(12,8,'printf',NULL,NULL),
(13,9,'__vfprintf_internal',NULL,NULL),
(14,10,'_IO_file_xsputn',NULL,NULL),
(15,11,'_IO_file_overflow',NULL,NULL),
(16,12,'_IO_doallocbuf',NULL,NULL),
(17,13,'_IO_file_doallocate',NULL,NULL));
INSERT INTO frames SELECT column1,column2,column3 FROM (VALUES
(0,0,NULL),
(1,1,0),
(2,2,1),
(3,3,2),
(4,4,NULL),
(5,5,NULL),
(6,6,NULL),
(7,7,2),
(8,8,7),
(9,9,8),
(10,10,9),
(11,11,10),
(12,12,11),
(13,13,12));
INSERT INTO samples SELECT column1,3,0,0,6000000.0 FROM (VALUES
(0));
INSERT INTO allocations SELECT column1,3,0,2,100000,5600000.0 FROM (VALUES
(0));
INSERT INTO accesses SELECT column1,0,column2,0,1003001.0,column3,column4,column5,column6,column7,0,column8,column9,column10,column11,column12,NULL,column13,NULL,column14,column15,column16,column17,column18,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL FROM (VALUES
(0,4883821,4,1,94887777017816,0,4278190080,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0),
(1,13808596,5,0,94886832544488,280375465082880,0,NULL,NULL,NULL,NULL,NULL,133864,NULL,NULL,0,0,0),
(2,23726981,6,0,94887781328168,280375465082880,0,94887781328160,56,3,6659,0,NULL,3584,0,63,63,2),
(3,23726981,6,0,94887780926504,280375465082880,0,94887780926496,56,3,6659,0,NULL,3584,0,63,63,2),
(4,23726981,6,0,94887779364264,280375465082880,0,94887779364256,56,3,6659,0,NULL,3584,0,63,63,2),
(5,23726981,6,0,94887775856616,280375465082880,0,94887775856608,56,3,6659,0,NULL,3584,0,63,63,2),
(6,23726981,6,0,94887778200104,280375465082880,0,94887778200096,56,3,6659,0,NULL,3584,0,63,63,2));
